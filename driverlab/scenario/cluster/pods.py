"""Handles on pods."""

import secrets
from collections.abc import Sequence
from contextlib import suppress
from functools import partial
from typing import Any

from driverlab.errors import UsageError
from driverlab.kube import Object, Output, Unreachable, execute, statuses
from driverlab.providers.protocol import Capability, Machine
from driverlab.providers.recovery import Recovery
from driverlab.scenario.checks.probes import CannotObserve, Probe, observed, sampled
from driverlab.scenario.cluster.folders import files_probe
from driverlab.scenario.cluster.handles import CommandFailed, Handle
from driverlab.scenario.cluster.logs import WholeLog
from driverlab.scenario.cluster.mounts import Mount, parse_mounts
from driverlab.scenario.cluster.nodes import Node
from driverlab.scenario.cluster.tar_files import Files
from driverlab.scenario.faults import signals
from driverlab.scenario.faults.base import Fault
from driverlab.scenario.scope import require
from driverlab.waiting import scaled


class Pod(Handle):
    """A handle on a pod, with its containers' files, logs and faults."""

    @property
    def node(self) -> str:
        """The node that it is bound to."""
        if not (name := self.field("spec.nodeName").now()):
            raise CannotObserve(f"{self.label} is not bound to a node")
        return str(name)

    def phase(self) -> Probe[str | None]:
        """Probe its phase, such as Pending or Running. The value is None while the pod does not exist."""
        return self.field("status.phase")

    def ready(self) -> Probe[bool]:
        """Probe whether its condition Ready is true."""
        return self.condition("Ready").map(lambda status: status == "True", f"whether {self.label} is ready")

    def restarts(self) -> Probe[int | None]:
        """Probe the restarts of all its containers together. The value is None once the pod is gone."""

        def count(pod: Object | None) -> int | None:
            return None if pod is None else sum(status["restartCount"] for status in statuses(pod))

        return Probe(
            f"the restarts of {self.label}", self.state().source, self.kubectl("get"), self.state().convert
        ).map(count)

    def run(self, *argv: str, container: str | None = None, check: bool = True, timeout: float = 30) -> Output:
        """Run a command in the pod. Unless check is off, the scenario fails if the command does."""
        self.place.history.action(f"run {argv[0]} in {self.label}", self._exec_command(argv, container))
        output = self._execute(argv, container, timeout)
        if check and output.status:
            raise CommandFailed(f"{argv[0]} in {self.label} exited with {output.status}: {output.complaint}")
        return output

    def start(self, *argv: str, container: str | None = None) -> Probe[str]:
        """Start a command in the background. The probe is all that it has printed so far."""
        if self._execute(("sh", "-c", 'command -v "$0"', argv[0]), container).status:
            raise UsageError(f"{self.label} has no program {argv[0]}.")
        log = f"/dev/shm/driverlab-{secrets.token_hex(4)}"
        self.run("sh", "-c", '"$@" >"$0" 2>&1 </dev/null & touch "$0"', log, *argv, container=container)
        return self.output("cat", log, container=container).named(f"the output of {argv[0]} in {self.label}")

    def output(self, *argv: str, container: str | None = None) -> Probe[str]:
        """Probe what a command prints. A run that fails is no observation."""
        command = self._exec_command(argv, container)
        description = f"the output of `{' '.join(argv)}` in {self.label}"
        return sampled(description, lambda: observed(argv, self._execute(argv, container)).text, command=command)

    def files(self, folder: str, *, container: str | None = None) -> Probe[Files]:
        """Probe every file under a directory, with its content. The container needs `tar`."""
        description, command = f"the files in {folder} of {self.label}", ("ls", "-lRL", folder)
        run = partial(self._execute, container=container)
        return files_probe(run, folder, description, self._exec_command(command, container), every=0.05)

    def logs(self, container: str | None = None, **options: Any) -> Probe[str]:
        """Probe a container's log, with what has been rotated away.

        `options` are the API's, such as previous='true'.
        """
        part = partial(self.place.api.logs, self.manifest, container, **options)
        return sampled(
            f"the log of {container + ' in ' if container else ''}{self.label}",
            part if options else WholeLog(self.place, self.manifest, container).read,
            command=self.kubectl("logs", *([f"--container={container}"] if container else [])),
        )

    def mounts(self, container: str | None = None) -> Probe[list[Mount]]:
        """Probe the mounts that the container sees. They are read from its node, so it needs no tools."""
        name, node, identifier = self.locate(container)
        table = f"/proc/{signals.first_process(node, identifier)}/mountinfo"
        return (
            Node(self.place, node.name).output("cat", table).map(parse_mounts, f"the mounts of {name} in {self.label}")
        )

    def kill(self, container: str | None = None) -> None:
        """SIGKILL a container's processes. The kubelet restarts it, as after a crash."""
        name, node, identifier = self.locate(container)
        kill = partial(signals.send, node, identifier, "KILL")
        Fault(self.place, f"{name} of {self.label} is killed", kill, lambda: None, recovery=()).undo()

    def freeze(self, container: str | None = None) -> Fault:
        """Stop a container's processes where they are. Undoing the fault thaws them."""
        name, node, identifier = self.locate(container)
        return Fault(
            self.place,
            f"{name} of {self.label} is frozen",
            partial(signals.send, node, identifier, "STOP"),
            partial(signals.send, node, identifier, "CONT", must_run=False),
            recovery=[Recovery(action="run", node=node.name, argv=signals.command(node, identifier, "CONT"))],
        )

    def locate(self, container: str | None) -> tuple[str, Machine, str]:
        """@private Return a container's name, its node, and its id there."""
        require(self.place, Capability.NODE_ACCESS)
        # From the mirror, so that this works while the API server is down too.
        pod = self.state().convert(self.place.mirror(self.kind, self.namespace).current())
        with suppress(Unreachable):
            pod = self.place.api.current(self.manifest)
        name = container or (pod["spec"]["containers"][0]["name"] if pod else "")
        found = next((s["containerID"] for s in statuses(pod) if s["name"] == name and "containerID" in s), None)
        if not (pod and found):
            raise CannotObserve(f"{self.label} has no started container {name}")
        if not self.place.cluster.owns(pod):
            raise UsageError(f"{self.label} was not made by driverlab, so it is left alone.")
        return name, self.place.cluster.node(pod["spec"]["nodeName"]), found

    def _execute(self, argv: Sequence[str], container: str | None, timeout: float = 30) -> Output:
        if not container and "spec" in self.manifest:
            container = self.manifest["spec"]["containers"][0]["name"]
        return execute(self.place.api, self.manifest, argv, container=container, timeout=scaled(timeout))

    def _exec_command(self, argv: tuple[str, ...], container: str | None) -> list[str]:
        return self.kubectl("exec", *([f"--container={container}"] if container else []), "--", *argv)
