"""Handles on Kubernetes objects."""

import json
from dataclasses import replace
from typing import Any

from driverlab.errors import Owner
from driverlab.kube import Object, name_of, namespace_of
from driverlab.scenario.checks import fieldpaths
from driverlab.scenario.checks.probes import CannotObserve, Probe, sampled
from driverlab.scenario.refusals import attributed
from driverlab.scenario.scope import Scope, encoded, label_of, proxy_path


class CommandFailed(AssertionError):
    """A command that the scenario ran, in a pod, on a node or through Helm, did not succeed."""

    owner = Owner.COMPONENT


class Handle:
    """A handle stands for whichever object has this kind and name, now or later."""

    def __init__(self, place: Scope, reference: Object) -> None:
        self.place = place
        self.name, self.namespace = name_of(reference), namespace_of(reference)
        self.kind = f"{reference['apiVersion']}/{reference['kind']}"
        self.manifest = reference
        """As the scenario wrote it."""
        self.label = label_of(reference)

    def __repr__(self) -> str:
        return self.label

    def kubectl(self, verb: str, *arguments: str) -> list[str]:
        """@private Return a kubectl command about this object, as the history shows it. It is not run."""
        return self.place.kubectl(verb, self.label, *arguments, namespace=self.namespace)

    def state(self) -> Probe[Object | None]:
        """Probe the whole object, or None while it does not exist."""

        def named(objects: list[Object]) -> Object | None:
            return next((obj for obj in objects if name_of(obj) == self.name), None)

        return Probe(self.label, self.place.mirror(self.kind, self.namespace), self.kubectl("get", "-oyaml"), named)

    def exists(self) -> Probe[bool]:
        """Probe whether the object exists."""
        probe = self.state().map(lambda obj: obj is not None, f"whether {self.label} exists")
        return replace(probe, command=self.kubectl("get", "--ignore-not-found"))

    def field(self, path: str) -> Probe[Any]:
        """Probe a field, which is None while it or the object is absent.

        A path that the kind cannot have is an error.
        """
        steps = fieldpaths.verify(self.place.api, self.kind, path)
        probe = self.state().map(lambda obj: fieldpaths.pick(obj, steps), f"{path} of {self.label}")
        spelt = fieldpaths.jsonpath(steps)
        return replace(probe, command=self.kubectl("get", f"-ojsonpath={spelt}{{'\\n'}}"), jsonpath=spelt)

    def condition(self, name: str) -> Probe[str | None]:
        """Probe the status of one condition: "True", "False", "Unknown", or None."""
        return self.field(f"status.conditions[type={name}].status")

    def events(self, reason: str | None = None) -> Probe[list[str]]:
        """Probe the message of each event about this object, as often as it happened."""

        def messages(events: list[Object]) -> list[str]:
            return [
                event.get("message", "")
                for event in events
                if (event["involvedObject"].get("kind"), event["involvedObject"].get("name")) == about
                and reason in (None, event.get("reason"))
                for _ in range(event.get("count") or 1)
            ]

        about, namespace = (self.manifest["kind"], self.name), self.namespace or "default"
        command = self.place.kubectl("events", f"--for={self.label}", namespace=namespace)
        description = f"the {reason + ' ' if reason else ''}events of {self.label}"
        return Probe(description, self.place.mirror("v1/Event", namespace), command, messages)

    def patch(self, change: Object | list[Object], *, subresource: str = "") -> None:
        """Apply a merge patch, in which None removes a key; or, given a list, a JSON patch."""
        if self.manifest["kind"] == "Secret":
            self.place.history.redactor.learn_patch(change)
        options = [f"--type={'json' if isinstance(change, list) else 'merge'}", f"--patch={json.dumps(change)}"]
        options += [f"--subresource={subresource}"] if subresource else []
        self.place.history.action(f"patch {self.label}", self.kubectl("patch", *options))
        with attributed(self.place.api, self.manifest):
            self.place.cluster.patch(self.manifest, change, subresource)

    def request(
        self, method: str, path: str, port: int | str, *, body: Any = None, headers: dict[str, str] | None = None
    ) -> tuple[int, str]:
        """Call a pod or a Service over HTTP, through the API server. A port such as "https:8443" uses TLS."""
        reply = self.place.api.send(method, self._proxy_path(path, port), body=encoded(body), headers=headers)
        return reply.status, reply.data.decode(errors="replace")

    def http(self, path: str, port: int | str) -> Probe[str]:
        """Probe the body of a successful GET. Any other reply is no observation."""

        def read() -> str:
            status, text = self.request("GET", path, port)
            if status >= 300:
                raise CannotObserve(f"HTTP {status}: {text[:300]}")
            return text

        command = self.place.kubectl("get", f"--raw={self._proxy_path(path, port)}")
        return sampled(f"GET {path} of {self.label}", read, command=command)

    def _proxy_path(self, path: str, port: int | str) -> str:
        return proxy_path(self.place.cluster, self.manifest, path, port)
