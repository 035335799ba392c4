"""The controller's work: each Ingress, the zone, and what is left of deleted Ingresses."""

import time
from collections.abc import Callable, Iterator
from functools import partial

from driverlab.kube import Object, Watch, name_of, namespace_of
from runtime.common.placement import HELD, by_cluster
from runtime.common.work import Job
from runtime.glbc import issuers, routing
from runtime.glbc.hubs import INGRESS, RECORD, SECRET, Hub
from runtime.glbc.zone import Records, Zone

MANAGED, CERTIFICATE = "kuadrant.dev/hcg.managed", "kuadrant.dev/certificate-status"
REPUBLISH_SECONDS, RENEWAL_CHECK_SECONDS = 10, 3600


def owner_of(obj: Object) -> Object:
    return next((owner for owner in obj["metadata"].get("ownerReferences", []) if owner["kind"] == "Ingress"), {})


class Controller:
    def __init__(
        self, hub: Hub, zone: Zone, issuer: issuers.OwnAuthority, domain: str, wake: Callable[[], None]
    ) -> None:
        self.hub, self.zone, self.issuer, self.domain = hub, zone, issuer, domain
        selectors = {INGRESS: None, RECORD: None, SECRET: MANAGED}
        self._watches = [
            Watch(hub.everywhere, kind, lambda _: wake(), labels=labels).start() for kind, labels in selectors.items()
        ]
        self._done: dict[str, object] = {}

    def pending(self) -> Iterator[Job]:
        if not all(watch.listed.is_set() for watch in self._watches):
            return
        ingresses, records, secrets = (watch.items() for watch in self._watches)
        owned = {(owner_of(obj).get("uid"), obj["kind"]): obj for obj in (*records, *secrets)}
        uids = {ingress["metadata"]["uid"] for ingress in ingresses}
        for gone in self._done.keys() - uids - {"zone"}:
            yield gone, partial(self._forget, gone)
        for ingress in ingresses:
            uid = ingress["metadata"]["uid"]
            related = (ingress, owned.get((uid, "DNSRecord")), owned.get((uid, "Secret")))
            state = [
                *(obj and obj["metadata"]["resourceVersion"] for obj in related),
                time.time() // RENEWAL_CHECK_SECONDS,
            ]
            if self._done.get(uid) != state:
                yield uid, partial(self._serve, *related, state)
        for (uid, _), obj in owned.items():
            if uid and uid not in uids:
                yield obj["metadata"]["uid"], partial(self._collect, obj)
        live = [record for record in records if owner_of(record).get("uid") in uids]
        state = [*sorted(record["metadata"]["resourceVersion"] for record in live), time.time() // REPUBLISH_SECONDS]
        if self._done.get("zone") != state:
            yield "zone", partial(self._publish, live, state)

    def _serve(self, ingress: Object, record: Object | None, secret: Object | None, state: object) -> None:
        api, metadata = self.hub.home_of(ingress), ingress["metadata"]
        host = routing.host_for(metadata["uid"], self.domain)
        owner = {
            "apiVersion": ingress["apiVersion"],
            "kind": "Ingress",
            "name": name_of(ingress),
            "uid": metadata["uid"],
        }
        beside = {"namespace": namespace_of(ingress), "labels": {MANAGED: "true"}, "ownerReferences": [owner]}

        certified = bool(secret and issuers.is_good(secret.get("data", {}), host))
        if not certified and (data := self.issuer.issue(host)):
            header = {
                "apiVersion": "v1",
                "kind": "Secret",
                "metadata": {"name": routing.secret_name(ingress), **beside},
            }
            certified = bool(api.apply({**header, "type": "kubernetes.io/tls", "data": data}, manager="glbc"))

        draining = by_cluster(ingress, HELD).keys() - routing.announced(ingress).keys()
        marks = routing.annotations_for(
            ingress, host, self.zone.answers(host) if draining else None, time.time(), self.zone.ttl
        )
        marks[CERTIFICATE] = "ready" if certified else "issuing"
        spec = routing.spec_for(ingress, host)
        changes = [metadata.get("annotations", {}).get(k) != v for k, v in marks.items()] + [
            ingress["spec"].get(k) != v for k, v in spec.items()
        ]
        if any(changes):
            # A cluster is held before its address is announced, and announced only once it has the generated host.
            api.patch(
                ingress,
                {"metadata": {"annotations": marks, "resourceVersion": metadata["resourceVersion"]}, "spec": spec},
            )
            return
        endpoints = routing.endpoints(ingress, host, self.zone.ttl)
        if not record or record["spec"].get("endpoints") != endpoints:
            header = {
                "apiVersion": "kuadrant.dev/v1",
                "kind": "DNSRecord",
                "metadata": {"name": name_of(ingress), **beside},
            }
            api.apply({**header, "spec": {"endpoints": endpoints}}, manager="glbc")
        if certified and not draining:
            self._done[metadata["uid"]] = state

    def _publish(self, records: list[Object], state: object) -> None:
        zone: Records = {}
        for record in records:
            host = routing.host_for(owner_of(record)["uid"], self.domain)
            zone[host] = [
                target
                for each in record["spec"]["endpoints"]
                for target in each["targets"]
                if routing.is_address(target)
            ]
        try:
            self.zone.publish(zone)
        except OSError as error:
            self._report(records, {"status": "True", "reason": "ProviderError", "message": str(error)})
            raise
        self._report(records, {"status": "False", "reason": "ProviderSuccess", "message": "published"})
        self._done["zone"] = state

    def _report(self, records: list[Object], outcome: Object) -> None:
        for record in records:
            zone = {"dnsZone": {"id": self.domain}, "conditions": [{"type": "Failed", **outcome}]}
            status = {"observedGeneration": record["metadata"]["generation"], "zones": [zone]}
            if record.get("status") != status:
                self.hub.home_of(record).patch(record, {"status": status}, subresource="status")

    def _collect(self, orphan: Object) -> None:
        api, owner = self.hub.home_of(orphan), owner_of(orphan)
        # Asked afresh: the watch of Ingresses may only be behind.
        if (api.get(INGRESS, owner["name"], namespace_of(orphan)) or {"metadata": {}})["metadata"].get("uid") != owner[
            "uid"
        ]:
            api.delete(orphan)

    def _forget(self, uid: str) -> None:
        self.issuer.withdraw(routing.host_for(uid, self.domain))
        del self._done[uid]
