"""Bringing one namespace at a time into step."""

import base64
import json
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

from driverlab.kube import Client, Object, Watch, name_of, namespace_of
from runtime.common.placement import HELD, LEAVING, PLACED, STATUS, by_cluster
from runtime.common.work import Job
from runtime.syncer import translation
from runtime.syncer.translation import ORIGIN, OWNER, VERSION, Translator

NAMESPACE = "v1/Namespace"
SCHEDULED = "workload.kcp.dev/scheduled"
REPORTED = ("Deployment", "Service", "Ingress")
TOKEN_SECONDS = 24 * 3600
Objects = dict[tuple[str, str], Object]


class Syncer:
    def __init__(
        self,
        hub: Client,
        local: Client,
        translator: Translator,
        cluster: str,
        kinds: list[str],
        wake: Callable[[], None],
    ) -> None:
        self.hub, self.local, self.translator, self.cluster = hub, local, translator, cluster
        self.schedules, self.authority = False, b""
        mine = f"{OWNER}={translator.identity}"
        self._up = [Watch(hub, kind, lambda _: wake()).start() for kind in (NAMESPACE, *kinds)]
        self._down = [Watch(local, kind, lambda _: wake(), labels=mine).start() for kind in (NAMESPACE, *kinds)]
        self._done: dict[str, object] = {}
        self._tokens: dict[tuple[str, str], tuple[float, str]] = {}

    def pending(self) -> Iterator[Job]:
        """Everything is compared, so what changed while the syncer was down is found like any other change."""
        if not all(watch.listed.is_set() for watch in (*self._up, *self._down)):
            return
        up: defaultdict[str, Objects] = defaultdict(dict)
        down: defaultdict[str, Objects] = defaultdict(dict)
        for obj in (obj for watch in self._up for obj in watch.items()):
            up[namespace_of(obj) or name_of(obj)][obj["kind"], name_of(obj)] = obj
        for obj in (obj for watch in self._down for obj in watch.items()):
            down[obj["metadata"]["labels"][ORIGIN]][obj["kind"], name_of(obj)] = obj
        self._done = {name: state for name, state in list(self._done.items()) if name in up or name in down}
        for name in up.keys() | down.keys():
            versions = [obj["metadata"]["resourceVersion"] for obj in (*up[name].values(), *down[name].values())]
            # The hour is part of it, so that tokens are renewed in a quiet namespace too.
            if self._done.get(name) != (state := (versions, time.time() // 3600)):
                yield name, partial(self._settle, name, up[name], down[name], state)

    def _settle(self, name: str, up: Objects, down: Objects, state: object) -> None:
        namespace = up.pop(("Namespace", name), None)
        alive = namespace is not None and not namespace["metadata"].get("deletionTimestamp")
        targets = sorted(by_cluster(namespace, PLACED, "labels")) if namespace and alive else []
        if namespace and alive and not targets:
            self._schedule(namespace)
        held = alive and any(self.cluster in by_cluster(obj, HELD) for obj in up.values())
        wanted = self._wanted(name, up) if self.cluster in targets or (held and down) else {}
        for key, obj in wanted.items():
            if (
                key not in down
                or down[key]["metadata"].get("annotations", {}).get(VERSION) != obj["metadata"]["annotations"][VERSION]
            ):
                down[key] = self.local.apply(obj, manager="syncer")
        for key in sorted(down.keys() - wanted.keys(), key=lambda key: key[0] == "Namespace"):
            if not (gone := down.pop(key))["metadata"].get("deletionTimestamp"):
                self.local.delete(gone)
        # An address is worth announcing only once something answers behind it.
        serving = all(
            obj.get("status", {}).get("availableReplicas") or not obj["spec"].get("replicas")
            for obj in down.values()
            if obj["kind"] == "Deployment"
        )
        for key, obj in up.items():
            if key[0] in REPORTED and alive:
                self._report(obj, down.get(key), targets, serving=serving)
        self._done[name] = state

    def _schedule(self, namespace: Object) -> None:
        """Place a new namespace here, once. Of several syncers the first wins: the others' version is then stale."""
        system = name_of(namespace).startswith(("kube-", "kcp-syncer", "kcp-system"))
        if self.schedules and not system and SCHEDULED not in namespace["metadata"].get("annotations", {}):
            marks = {"labels": {PLACED + self.cluster: "Sync"}, "annotations": {SCHEDULED: "true"}}
            self.hub.patch(
                namespace, {"metadata": {**marks, "resourceVersion": namespace["metadata"]["resourceVersion"]}}
            )

    def _wanted(self, name: str, up: Objects) -> Objects:
        objects = [obj for obj in up.values() if translation.is_synced(obj)]
        namespace = {"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": self.translator.namespace(name)}}
        tokens = [
            self._token(name, account) for account in sorted(set(filter(None, map(translation.account_of, objects))))
        ]
        wanted = [self.translator.marked(obj, name) for obj in (namespace, *tokens)]
        wanted += map(self.translator.downward, sorted(objects, key=lambda obj: obj["kind"] == "Deployment"))
        return {(obj["kind"], name_of(obj)): obj for obj in wanted}

    def _token(self, namespace: str, account: str) -> Object:
        if self._tokens.get((namespace, account), (0, ""))[0] < time.time():
            reply = self.hub.token(account, namespace, TOKEN_SECONDS)
            self._tokens[namespace, account] = (
                time.time() + reply["spec"]["expirationSeconds"] / 2,
                reply["status"]["token"],
            )
        files = {
            "token": self._tokens[namespace, account][1].encode(),
            "namespace": namespace.encode(),
            "ca.crt": self.authority,
        }
        data = {key: base64.b64encode(value).decode() for key, value in files.items()}
        return {
            "apiVersion": "v1",
            "kind": "Secret",
            "metadata": {"name": translation.token_name(account)},
            "data": data,
        }

    def _report(self, obj: Object, copy: Object | None, targets: list[str], *, serving: bool) -> None:
        reports = {cluster: json.loads(text) for cluster, text in by_cluster(obj, STATUS).items()}
        if not copy and self.cluster not in reports:
            return
        own = (
            translation.report_of(copy)
            if copy and (serving or obj["kind"] != "Ingress" or self.cluster in reports)
            else None
        )
        leaving = ",".join(targets) if copy and obj["kind"] == "Ingress" and self.cluster not in targets else None
        marks = {STATUS + self.cluster: own and json.dumps(own, sort_keys=True), LEAVING + self.cluster: leaving}
        if any(obj["metadata"].get("annotations", {}).get(key) != value for key, value in marks.items()):
            obj = self.hub.patch(
                obj, {"metadata": {"annotations": marks, "resourceVersion": obj["metadata"]["resourceVersion"]}}
            )
        status = translation.combined(
            obj["kind"], {c: report for c, report in {**reports, self.cluster: own}.items() if report}
        )
        if (
            obj["kind"] == "Deployment"
            and copy
            and copy.get("status", {}).get("observedGeneration") == copy["metadata"]["generation"]
        ):
            status["observedGeneration"] = obj["metadata"]["generation"]
        if _differs(obj.get("status") or {}, status):
            self.hub.patch(obj, {"status": status}, subresource="status")


def _differs(current: Object, change: Object) -> bool:
    return any(
        _differs(current.get(k) or {}, v) if isinstance(v, dict) else current.get(k) != v for k, v in change.items()
    )
