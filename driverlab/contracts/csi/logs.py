"""The driver's log: the lines around a call, and the secrets in it."""

import base64
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any

from driverlab.components import proxying
from driverlab.contracts.csi import rules
from driverlab.contracts.csi.model import Breach
from driverlab.errors import EnvironmentFailure
from driverlab.kube import KubeError
from driverlab.redaction import SHORTEST_PART, looks_secret
from driverlab.scenario.checks.probes import CannotObserve
from driverlab.scenario.cluster.logs import folder_of
from driverlab.scenario.cluster.pods import Pod
from driverlab.scenario.csi.calls import Call
from driverlab.scenario.csi.driver import CsiDriver

LINES, WIDTH, LOG_DELAY = 6, 220, 0.02
ALARM = re.compile(r"^[EFW]\d{4} |error|panic|Traceback", re.IGNORECASE)
LAST_LINES = 'cat $(ls -tr "$0"/*.log | tail -n 2) /dev/null 2>/dev/null | tail -n 200'
# On the node, where the rotated files and those of earlier containers lie too. It prints each container and hit.
SEARCH = """
patterns=$(cat)
for file in "$0"/*/*; do
  case $file in *.gz) reader=zcat ;; *) reader=cat ;; esac
  container=${file%/*}
  $reader "$file" 2>/dev/null | grep -F -e "$patterns" | head -n 50 | sed "s|^|${container##*/} |"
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


class SecretSearch:
    """Looks for the values of the set-up's Secrets, and for whatever was sent to the driver as a secret."""

    def __init__(self, driver: CsiDriver, secrets: Mapping[str, str]) -> None:
        self._driver = driver
        self._sought = {value: (f"the key {name} of a Secret", _is_credential(name)) for name, value in secrets.items()}

    @property
    def has_any(self) -> bool:
        return bool(self._sought)

    def breaches(self) -> Iterator[Breach]:
        place, agents = self._driver.place, self._driver.proxies.agents()
        for agent in agents:
            with suppress(CannotObserve, KubeError):
                for passed in agent.call("secrets"):
                    self._learn(passed)
        spellings = {spelling: value for value in self._sought for spelling in _spellings(value)}
        for pod in (agent.pod for agent in agents if spellings):
            with suppress(EnvironmentFailure):
                machine = place.cluster.node(pod["spec"]["nodeName"])
                hits = machine.check("sh", "-c", SEARCH, folder_of(pod), stdin="\n".join(spellings).encode())
                yield from self._judge(hits.splitlines(), spellings)

    def _learn(self, passed: Mapping[str, str]) -> None:
        self._driver.place.history.redactor.learn(passed["value"])
        sort = {"token": "a service account's token", "mount-flag": "a secret mount option"}.get(passed["kind"])
        description = sort or f"the secret {passed['name']}"
        self._sought.setdefault(passed["value"], (description, bool(sort) or _is_credential(passed["name"])))

    def _judge(self, hits: list[str], spellings: Mapping[str, str]) -> Iterator[Breach]:
        for container, _, line in (hit.partition(" ") for hit in hits):
            for value in {value for spelling, value in spellings.items() if spelling in line}:
                if container != proxying.CONTAINER:
                    description, is_credential = self._sought[value]
                    rule = rules.LOGS_CREDENTIALS if is_credential else rules.LOGS_SECRET_DATA
                    seen = self._driver.place.history.redactor.text(line.split(" ", 3)[-1])[: 2 * WIDTH]
                    yield Breach(rule, f"The container {container} logs {description}.", seen=seen, fatal=False)


def _is_credential(name: str) -> bool:
    return looks_secret(name.rpartition("/")[2])


def _spellings(value: str) -> list[str]:
    """grep finds only what fits on a line, and a short text turns up by chance."""
    longest = max(value.splitlines() or [""], key=len)
    return [longest, base64.b64encode(value.encode()).decode()] if len(longest) >= SHORTEST_PART else []
