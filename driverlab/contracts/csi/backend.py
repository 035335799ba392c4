"""What the storage system holds, by the component's own command or by the driver's lists."""

import subprocess
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

from driverlab.components import rendering
from driverlab.contracts.csi import rules
from driverlab.contracts.csi.calls import TRANSIENT, key_of, volumes_of
from driverlab.contracts.csi.capabilities import send
from driverlab.contracts.csi.target import CsiTarget
from driverlab.errors import UsageError
from driverlab.files import tail
from driverlab.providers.protocol import Capability
from driverlab.scenario import Call, CannotObserve, Probe, sampled
from driverlab.waiting import scaled

LISTS = {"LIST_VOLUMES": "ListVolumes", "LIST_SNAPSHOTS": "ListSnapshots"}
MOST_PAGES, COMMAND_SECONDS = 100, 60
RULES = (rules.BACKEND_LEAKS, rules.BACKEND_DOUBLES)


class Backend:
    """It is compared with what it held before the scenario's first volume."""

    def __init__(self, target: CsiTarget) -> None:
        self.target, self._command = target, target.driver.csi.backend.command
        self._before: Counter[str] | None = None
        self._ended: set[str] = set()
        self._has_begun = self._saw_a_detach = False
        target.before_any_volume, target.on_made = self._begin, self._observe_made
        target.on_detached = self._observe_detached

    def _begin(self) -> None:
        if not self._has_begun:
            self._has_begun = True
            self.reset()

    def reset(self) -> None:
        """Take what it holds now as given."""
        target = self.target
        if not (self._command or "LIST_VOLUMES" in target.offers.controller):
            if target.sample.claim and not target.sample.persistent_volume:
                target.not_checked("what the storage system holds. Give csi.backend.command", *RULES)
            return
        try:
            self._before = Counter(self.listing())
        except CannotObserve as error:
            if self._command:
                raise UsageError(f"csi.backend.command does not work: {error}") from None
            target.not_checked(f"what the storage system holds, since {error}", *RULES)

    def _observe_detached(self, names: Sequence[str]) -> None:
        """Once for each scenario, and after each fault."""
        if self._before is not None and (self.target.done or not self._saw_a_detach):
            self._saw_a_detach = True
            self._observe("backend after detach", names=names, ids=_quoted(names))

    def observe_ended(self, names: Sequence[str]) -> None:
        if self._before is None:
            return
        target, calls = self.target, self.target.driver.proxies.recorded()
        self._ended |= {*names, *(name for call in calls if self._is_over(call) for name in self._names_of(call))}
        live = {name for call in calls for name in volumes_of(call)} - self._ended | target.lab.context.abandoned
        # Only where nobody else can reach it is all that it gains this driver's doing.
        is_private = not target.asked.standing and bool(target.lab.cluster.lack(Capability.OUTBOUND))
        about = {"ended": sorted(self._ended), "live": sorted(live), "private": is_private, "ids": _quoted(names)}
        gained = self._observe("backend after end", **about)
        # What has been reported is not reported again.
        self._before += Counter(line for line in gained if not any(name in line for name in live))

    def _observe_made(self, call: Call) -> None:
        """A list by the driver has no names, so a double shows there only as a leak."""
        if self._before is not None and self._command and self.target.done:
            about = {"names": sorted(volumes_of(call)), "bystander": self.target.bystander_ids, "call": call}
            with suppress(CannotObserve):
                gained = self._gained().now()
                if not self._is_retried(call):
                    self.target.record("backend after create", gained, **about)

    def _is_retried(self, call: Call) -> bool:
        """A listing may show a retry's work. That is judged after its answer, or timing would choose the rule."""
        monitor = self.target.monitor
        monitor.catch_up()
        unended = [each for each in monitor.proxies.recorded() if "ended" not in each and each["id"] != call["id"]]
        running = [each for each in unended if "held" not in each or "released" in each]
        made = [each.call for each in list(monitor.pending) if each.call["answers"][each.number]["code"] == "OK"]
        return key_of(call) in map(key_of, [*running, *made])

    def _observe(self, kind: str, **about: object) -> list[str]:
        try:
            if not self._command:
                self.listing()
        except CannotObserve as error:
            # The driver's lists are judged elsewhere.
            self.target.not_checked(f"what the storage system holds, since {error}", rules.BACKEND_LEAKS)
            return []
        return self.target.observe(kind, self._gained(), within=self.target.deadline / 3, **about)

    def _gained(self) -> Probe[list[str]]:
        def read() -> list[str]:
            return sorted((Counter(self.listing()) - (self._before or Counter())).elements())

        return sampled("what the storage system has gained", read, every=1)

    def _is_over(self, call: Call) -> bool:
        """Say whether it deleted a snapshot, or was a creation that Kubernetes has given up."""
        if call["method"] == "DeleteSnapshot":
            return call.get("code") == "OK"
        if call["method"] != "CreateVolume" or call.get("code") in (None, "OK", *TRANSIENT) or self.target.done:
            return False
        return all(each.get("code") not in (None, "OK") for each in self.target.calls_like(call))

    def _names_of(self, call: Call) -> set[str]:
        """A snapshot is deleted by its id, and was made under a name."""
        calls = self.target.driver.proxies.recorded()
        return {name for each in calls if volumes_of(each) & volumes_of(call) for name in volumes_of(each)}

    def listing(self) -> list[str]:
        if self._command:
            return self._run(self._command)
        offered = self.target.offers.controller
        return [line for capability, method in LISTS.items() if capability in offered for line in self._listed(method)]

    def _run(self, command: list[str]) -> list[str]:
        component = self.target.component
        argv, variables = rendering.with_settings(command, component.settings), component.deployment.environment
        try:
            done = subprocess.run(
                argv,
                cwd=component.component.folder,
                env=variables,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                text=True,
                errors="replace",
                timeout=scaled(COMMAND_SECONDS),
            )
        except (OSError, subprocess.TimeoutExpired) as error:
            raise CannotObserve(str(error)) from None
        if done.returncode:
            raise CannotObserve(f"{argv[0]} exited with {done.returncode}: {tail(done.stderr, 3)}")
        return [" ".join(line.split()) for line in done.stdout.splitlines() if line.strip()]

    def _listed(self, method: str) -> Iterator[str]:
        token = ""
        for _ in range(MOST_PAGES):
            answer = send(self.target.agent("controller"), method, startingToken=token)
            if answer["code"] != "OK":
                raise CannotObserve(f"{method} is answered {answer['code']}")
            for entry in answer["reply"].get("entries", []):
                if "snapshot" in entry:
                    yield f"snapshot {entry['snapshot'].get('snapshotId')}"
                    continue
                yield f"volume {(identifier := entry.get('volume', {}).get('volumeId'))}"
                yield from (f"attachment {identifier} {n}" for n in entry.get("status", {}).get("publishedNodeIds", []))
            if not (token := answer["reply"].get("nextToken", "")):
                return
        raise CannotObserve(f"{method} has more than {MOST_PAGES} pages")


def _quoted(names: Sequence[str]) -> list[str]:
    return [f'"{name}"' for name in names]
