"""The driver's log: the lines around a call, and the secrets in it."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from driverlab.credentials import parts_of
from driverlab.csi import proxy_patch
from driverlab.errors import EnvironmentFailure
from driverlab.kube import KubeError
from driverlab.plans.target import Target
from driverlab.redaction import Redactor
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.cluster.logs import folder_of
from driverlab.scenario.cluster.pods import Pod
from driverlab.scenario.csi.calls import Call
from driverlab.scenario.csi.driver import CsiDriver
from driverlab.spellings import SHORTEST_PART, Sought

LINES, WIDTH, LOG_DELAY = 6, 220, 0.02
ALARM = re.compile(r"^[EFW]\d{4} |error|panic|Traceback", re.IGNORECASE)
LAST_LINES = 'cat $(ls -tr "$0"/*.log | tail -n 2) /dev/null 2>/dev/null | tail -n 200'
# On the node, where the rotated files and those of earlier containers lie too. It prints each container and hit.
SEARCH = """
patterns=$(cat)
for file in "$0"/*/*; do
  case $file in *.gz) reader=zcat ;; *) reader=cat ;; esac
  container=${file%/*}
  $reader "$file" 2>/dev/null | grep -a -F -e "$patterns" | sed "s|^|${container##*/} |"
done
"""


def last_words(pod: Pod, container: str) -> list[str]:
    """Why a container that keeps exiting did so: its last alarming lines, since a stack's end says nothing."""
    folder = f"{folder_of(pod.manifest)}/{container}"
    # On the node: the API has no log for a container that is just being replaced.
    stamped = pod.place.cluster.node(pod.node).check("sh", "-c", LAST_LINES, folder).splitlines()
    lines = [line.split(" ", 3)[-1][:WIDTH] for line in stamped]
    return list(dict.fromkeys([line for line in lines if ALARM.search(line)] or lines))[-LINES:]


def lines_around(driver: CsiDriver, call: Call) -> list[str]:
    """Those written while the driver had the call. If some name its volume or an error, only these."""
    answer: Mapping[str, Any] = call["answers"][-1] if "answers" in call else {}
    began, ended = answer.get("began", call["began"]), answer.get("ended", datetime.now(UTC).timestamp())
    found, volume = [], call["request"].get("volumeId") or call["request"].get("name") or ""
    since = datetime.fromtimestamp(began - 1, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    for previous in ("true", "false"):
        with suppress(KubeError, CannotObserve):
            pod, container = driver.proxies.agent_of(call).pod, driver.plugin(call["role"]).container
            options = {"previous": previous, "timestamps": "true", "sinceTime": since, "limitBytes": 1 << 20}
            for line in driver.place.api.logs(pod, container, **options).splitlines():
                stamp, _, text = line.partition(" ")
                with suppress(ValueError):
                    if began <= datetime.fromisoformat(stamp).timestamp() <= ended + LOG_DELAY:
                        found.append(text)
    chosen = [text for text in found if volume in text or ALARM.search(text)] or found
    return [driver.place.history.redactor.text(text)[:WIDTH] for text in chosen[-LINES:]]


@dataclass(frozen=True)
class Leak:
    """A secret, or a part of one, that must not be in the log."""

    description: str
    is_credential: bool
    sought: Sought


def leaks_of(description: str, name: str, value: str, *, is_credential: bool = False) -> list[Leak]:
    """Return what to look for, less short texts, which turn up by chance."""
    return [
        Leak(description, is_credential or part.is_credential, Sought(part.text.encode(errors="replace")))
        for part in dict.fromkeys(parts_of(value, name.rpartition("/")[2]))
        if len(part.text.strip()) >= SHORTEST_PART
    ]


def found_in(hits: Iterable[str], leaks: Sequence[Leak], redactor: Redactor) -> Iterator[dict[str, Any]]:
    """Yield one line for each container and secret. Each hit is a container's name and a line of its log."""
    found: dict[tuple[str, str], tuple[bool, str]] = {}
    for container, _, line in (hit.partition(" ") for hit in hits):
        for leak in leaks if container != proxy_patch.CONTAINER else ():
            earlier = found.get((container, leak.description))
            is_news = earlier is None or (leak.is_credential and not earlier[0])
            if is_news and leak.sought.found_in(line):
                found[container, leak.description] = leak.is_credential, line
    for (container, description), (is_credential, line) in found.items():
        seen = redactor.text(line.split(" ", 3)[-1])[: 2 * WIDTH]
        yield {"container": container, "secret": description, "credential": is_credential, "line": seen}


class SecretSearch:
    """Looks for the values of the set-up's Secrets, and for whatever was sent to the driver as a secret."""

    def __init__(self, driver: CsiDriver, secrets: Mapping[str, str]) -> None:
        self._driver = driver
        self._leaks = {value: leaks_of(f"the key {name} of a Secret", name, value) for name, value in secrets.items()}

    @property
    def has_any(self) -> bool:
        return bool(self._leaks)

    def search(self, target: Target) -> None:
        place, agents = self._driver.place, self._driver.proxies.agents()
        for agent in agents:
            with suppress(CannotObserve, KubeError):
                for passed in agent.call("secrets"):
                    self._learn(passed)
        leaks = [leak for each in self._leaks.values() for leak in each]
        clues = "\n".join(sorted({clue for leak in leaks for clue in leak.sought.clues()}))
        if not leaks:
            return
        hits: list[str] = []
        for agent in agents:
            try:
                machine = place.cluster.node(agent.pod["spec"]["nodeName"])
                hits += machine.check("sh", "-c", SEARCH, folder_of(agent.pod), stdin=clues.encode()).split("\n")
            except EnvironmentFailure as error:
                target.record_blind("log", f"the driver's log could not be searched: {error}")
        found = list(found_in(hits, leaks, place.history.redactor))
        target.record("log", found, sought={leak.is_credential for leak in leaks})

    def _learn(self, passed: Mapping[str, str]) -> None:
        name, value = passed["name"], passed["value"]
        self._driver.place.history.redactor.learn(value)
        sort = {"token": "a service account's token", "mount-flag": "a secret mount option"}.get(passed["kind"])
        if value not in self._leaks:
            self._leaks[value] = leaks_of(sort or f"the secret {name}", name, value, is_credential=bool(sort))
