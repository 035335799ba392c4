"""Requests to one API server."""

import copy
import json
import os
import re
import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote, urlencode

from driverlab.kube import connecting
from driverlab.kube.failures import ApiError, KubeError, Unreachable, unless_absent
from driverlab.kube.objects import Labels, Object, name_of, namespace_of, selector

if TYPE_CHECKING:
    from urllib3 import BaseHTTPResponse

Query = dict[str, Any]
PAGE = 500
UNAUTHORIZED, BUSY = 401, 429


@dataclass(frozen=True)
class Resource:
    api_version: str
    kind: str
    plural: str
    namespaced: bool

    @property
    def base(self) -> str:
        return f"/apis/{self.api_version}" if "/" in self.api_version else f"/api/{self.api_version}"


class Client:
    """A `kind` is a bare kind such as "Pod", or one with its API version: "apps/v1/Deployment"."""

    def __init__(self, configuration: Any, *, timeout: float = 30) -> None:
        self.configuration = configuration
        self.server: str = configuration.host.rstrip("/")
        self.timeout = timeout
        self._pool = connecting.pool(configuration)
        self._kubeconfig: tuple[str, str | None] | None = None
        self._resources: dict[str, Resource] = {}

    @classmethod
    def from_kubeconfig(cls, path: str | os.PathLike[str], context: str | None = None, *, timeout: float = 30) -> Self:
        made = cls(connecting.configuration_in(os.fspath(path), context), timeout=timeout)
        made._kubeconfig = os.fspath(path), context
        return made

    @classmethod
    def in_cluster(cls, *, timeout: float = 30) -> Self:
        from kubernetes import client, config

        configuration = client.Configuration()
        config.load_incluster_config(configuration)
        return cls(configuration, timeout=timeout)

    def at(self, server: str, known: Iterable[Resource] = ()) -> Self:
        """Return the same credentials for another URL. `known` spares discovery, which kcp's wildcard URLs lack."""
        other = copy.copy(self)
        other.server = server.rstrip("/")
        other._resources = {f"{resource.api_version}/{resource.kind}": resource for resource in known}
        return other

    def credentials(self) -> dict[str, str]:
        values = {auth["key"]: auth["value"] for auth in self.configuration.auth_settings().values() if auth["value"]}
        # The library writes "bearer", but kcp finds a token's workspace only after "Bearer".
        return {key: re.sub("^bearer ", "Bearer ", value) for key, value in values.items()}

    def send(
        self,
        method: str,
        path: str,
        *,
        query: Query | None = None,
        body: bytes | None = None,
        headers: dict[str, str] | None = None,
        timeout: float | None = None,
        stream: bool = False,
    ) -> "BaseHTTPResponse":
        """Send one request, whatever its status.

        A busy server is asked again when it says, for as long as the timeout.
        """
        import urllib3

        encoded = urlencode({key: value for key, value in (query or {}).items() if value is not None}, doseq=True)
        url, deadline = self.server + path + (f"?{encoded}" if encoded else ""), time.monotonic() + self.timeout
        may_renew = not _is_proxied(path)
        try:
            while True:
                response: BaseHTTPResponse = self._pool.request(
                    method,
                    url,
                    body=body,
                    headers={**self.credentials(), **(headers or {})},
                    timeout=urllib3.Timeout(connect=min(5, self.timeout), read=timeout or self.timeout),
                    retries=False,
                    preload_content=not stream,
                )
                if response.status == UNAUTHORIZED and may_renew and self._renew_credentials():
                    may_renew = False
                    response.drain_conn()
                    continue
                pause = _pause_asked(path, response)
                if pause is None or time.monotonic() + pause > deadline:
                    return response
                response.drain_conn()
                time.sleep(pause)
        except urllib3.exceptions.HTTPError as error:
            raise Unreachable(f"{method} {path}: no answer from {self.server}: {error}") from None

    def request(
        self, method: str, path: str, body: Any = None, *, query: Query | None = None, media: str = "application/json"
    ) -> Object:
        data = None if body is None else json.dumps(body).encode()
        headers = {"Accept": "application/json", "Content-Type": media}
        reply: Object = json.loads(checked(self.send(method, path, query=query, body=data, headers=headers)).data)
        return reply

    def resource(self, kind: str) -> Resource:
        if kind not in self._resources:
            version, _, bare = kind.rpartition("/")
            self._discover(version or "v1")
            if not version and bare not in self._resources:
                self._search(bare)
            if kind not in self._resources:
                raise ApiError(404, f"the server has no kind {kind}; is its CustomResourceDefinition installed?")
        return self._resources[kind]

    def api_versions(self) -> list[str]:
        """Return each group version that the server has, and each with its kinds, as Helm's capabilities list them."""
        groups = self.request("GET", "/apis")["groups"]
        found = []
        for version in ["v1", *(each["groupVersion"] for group in groups for each in group["versions"])]:
            with suppress(KubeError):
                found += [version, *(f"{version}/{resource.kind}" for resource in self._discover(version))]
        return sorted(found)

    def path(self, kind: str, name: str | None = None, namespace: str | None = None) -> str:
        resource = self.resource(kind)
        scope = f"/namespaces/{quote(namespace, safe='')}" if namespace and resource.namespaced else ""
        return f"{resource.base}{scope}/{resource.plural}" + (f"/{quote(name, safe='')}" if name else "")

    def get(self, kind: str, name: str, namespace: str | None = None) -> Object | None:
        """Return the object, or None if it does not exist. An unknown kind is an error."""
        path = self.path(kind, name, namespace)
        with unless_absent():
            return self.request("GET", path)
        return None

    def snapshot(self, kind: str, namespace: str | None = None, query: Query | None = None) -> tuple[list[Object], str]:
        """Return the objects, and the resource version at which they were listed."""
        resource = self.resource(kind)
        path = self.path(kind, namespace=namespace)
        pages = [self.request("GET", path, query={**(query or {}), "limit": PAGE})]
        try:
            while following := pages[-1]["metadata"].get("continue"):
                pages.append(self.request("GET", path, query={**(query or {}), "limit": PAGE, "continue": following}))
        except ApiError as error:
            if error.status != 410:
                raise
            # The first page's version has expired. One whole list is still consistent.
            pages = [self.request("GET", path, query=query)]
        typed = {"apiVersion": resource.api_version, "kind": resource.kind}
        return [typed | item for page in pages for item in page["items"] or []], pages[0]["metadata"]["resourceVersion"]

    def select(
        self, kind: str, namespace: str | None = None, *, labels: Labels = None, fields: str | None = None
    ) -> list[Object]:
        return self.snapshot(kind, namespace, {"labelSelector": selector(labels), "fieldSelector": fields})[0]

    def create(self, obj: Object, *, dry_run: bool = False) -> Object:
        query = {"fieldValidation": "Strict", "dryRun": "All" if dry_run else None}
        return self.request("POST", self.path(kind_of(obj), namespace=namespace_of(obj)), obj, query=query)

    def apply(self, obj: Object, *, manager: str = "driverlab", dry_run: bool = False) -> Object:
        """Server-side apply. A misspelt field is refused."""
        query = {"fieldManager": manager, "force": "true", "fieldValidation": "Strict"}
        if dry_run:
            query["dryRun"] = "All"
        return self.request("PATCH", self._path_of(obj), obj, query=query, media="application/apply-patch+yaml")

    def patch(self, obj: Object, change: Object | list[Object], *, subresource: str = "") -> Object:
        """Apply a merge patch, in which None removes a key; or, given a list, a JSON patch."""
        media = "application/json-patch+json" if isinstance(change, list) else "application/merge-patch+json"
        path = self._path_of(obj) + (f"/{subresource}" if subresource else "")
        return self.request("PATCH", path, change, query={"fieldValidation": "Strict"}, media=media)

    def delete(self, obj: Object, *, grace: int | None = None, propagation: str = "Background") -> None:
        """Begin to delete the object. One that is gone already is no error."""
        options = {"propagationPolicy": propagation, "gracePeriodSeconds": grace}
        with unless_absent():
            self.request("DELETE", self._path_of(obj), options)

    def current(self, obj: Object) -> Object | None:
        return self.get(kind_of(obj), name_of(obj), namespace_of(obj))

    def remaining(self, obj: Object) -> Object | None:
        """As `current`, for an object that is on its way out: its kind may have gone first."""
        with unless_absent():
            return self.current(obj)
        return None

    def token(self, account: str, namespace: str, seconds: int) -> Object:
        """Return the answered TokenRequest for a service account. The server may grant less time."""
        asked = {"apiVersion": "authentication.k8s.io/v1", "kind": "TokenRequest"}
        path = self.path("v1/ServiceAccount", account, namespace)
        return self.request("POST", f"{path}/token", {**asked, "spec": {"expirationSeconds": seconds}})

    def logs(self, pod: Object, container: str | None = None, **options: Any) -> str:
        response = self.send("GET", f"{self._path_of(pod)}/log", query={"container": container, **options})
        return checked(response).data.decode(errors="replace")

    def _renew_credentials(self) -> bool:
        """Read the kubeconfig again, which runs its plugin: what that gave can expire with no warning."""
        from kubernetes.config import ConfigException

        if not self._kubeconfig:
            return False
        try:
            renewed = connecting.configuration_in(*self._kubeconfig)
        except ConfigException:
            return False
        # Its current context may be another cluster's by now.
        if renewed.host != self.configuration.host:
            return False
        self.configuration, self._pool = renewed, connecting.pool(renewed)
        return True

    def _path_of(self, obj: Object) -> str:
        return self.path(kind_of(obj), name_of(obj), namespace_of(obj))

    def _search(self, kind: str) -> None:
        """Look for a bare kind in every group. One that does not answer matters only if no other has the kind."""
        failure = None
        for group in self.request("GET", "/apis")["groups"]:
            try:
                self._discover(group["preferredVersion"]["groupVersion"])
            except KubeError as error:
                failure = error
            if kind in self._resources:
                return
        if failure:
            raise failure

    def _discover(self, version: str) -> list[Resource]:
        try:
            listed = self.request("GET", Resource(version, "", "", False).base)["resources"]
        except ApiError as error:
            # 503 is an aggregated API that is down; the other groups still count.
            if error.status not in (404, 503) or version == "v1":
                raise
            return []
        found = [Resource(version, e["kind"], e["name"], e["namespaced"]) for e in listed if "/" not in e["name"]]
        for resource in found:
            self._resources[f"{version}/{resource.kind}"] = resource
            self._resources.setdefault(resource.kind, resource)
        return found


def kind_of(obj: Object) -> str:
    return f"{obj['apiVersion']}/{obj['kind']}"


def _is_proxied(path: str) -> bool:
    """Then the status is the pod's own."""
    return "/proxy/" in f"{path}/"


def _pause_asked(path: str, response: "BaseHTTPResponse") -> float | None:
    import urllib3

    # For an eviction the status is a budget's refusal.
    if response.status != BUSY or _is_proxied(path) or path.endswith("/eviction"):
        return None
    asked = urllib3.Retry().get_retry_after(response)
    return 1 if asked is None else max(asked, 0.05)


def checked(response: "BaseHTTPResponse") -> "BaseHTTPResponse":
    if response.status < 400:
        return response
    try:
        status = json.loads(response.data)
        message, reason = status["message"], status.get("reason", "")
    except (ValueError, KeyError, TypeError):
        message, reason = response.data.decode(errors="replace").strip()[:500], ""
    raise ApiError(response.status, message, reason)
