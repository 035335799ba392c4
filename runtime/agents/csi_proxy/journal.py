"""The calls that the proxy has seen, and the rules for those to come."""

import json
import threading
import time
import uuid
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from typing import Any

from runtime.agents.csi_proxy.decoding import unmasked
from runtime.agents.csi_proxy.masking import Sensitive, masked, sensitive

KEPT_CALLS = 5000
LONGEST_HOLD = 3600
PAUSE = "pause-after"
ACTIONS = ("hold-before", "hold-after", "fail", "lose", "repeat", "overlap", PAUSE)
Call = dict[str, Any]


@dataclass
class Rule:
    name: str
    methods: list[str]
    action: str
    matching: str | list[str] = ""
    """Text that the request's JSON must contain; of a list, any one."""
    sparing: list[str] = field(default_factory=list)
    """Texts that it must not contain."""
    times: int | None = 1
    code: str | None = None
    """What the caller gets instead of the driver's answer."""
    distinct: bool = False
    """Apply once to each different request, and not to its retries."""
    seconds: float = 30
    """After which a paused reply proceeds by itself."""
    dropped: bool = False
    seen: set[str] = field(default_factory=set)

    def takes(self, method: str, request: str) -> bool:
        texts = [self.matching] if isinstance(self.matching, str) else self.matching
        fits = method in self.methods and any(text in request for text in texts) and self.times != 0
        if (
            not fits
            or any(text in request for text in self.sparing)
            or (self.distinct and method + request in self.seen)
        ):
            return False
        if self.distinct:
            self.seen.add(method + request)
        self.times = self.times and self.times - 1
        return True


class Journal:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._life = uuid.uuid4().hex[:8]
        self._calls: OrderedDict[str, Call] = OrderedDict()
        self._originals: dict[str, bytes] = {}
        self._sensitive: OrderedDict[Sensitive, str] = OrderedDict()
        self._rules: dict[str, Rule] = {}
        self._revision = 0

    def add_rule(self, **rule: Any) -> None:
        if rule["action"] not in ACTIONS:
            raise ValueError(f"there is no action {rule['action']}")
        with self._changed:
            # In place, so that the calls that it holds already still follow it.
            vars(self._rules.setdefault(rule["name"], Rule(**rule))).update(rule)

    def drop_rule(self, name: str | None = None) -> bool:
        """Drop one rule, or all, and let go of what they hold. Return whether there was any."""
        with self._changed:
            names = [each for each in self._rules if name in (None, each)]
            for each in names:
                self._rules.pop(each).dropped = True
            self._changed.notify_all()
        return bool(names)

    def changes(self, life: str = "", since: int = 0, wait: float = 0) -> dict[str, Any]:
        """The calls that changed after a revision of this run of the proxy. Waits so many seconds for one."""
        with self._changed:
            since = since if life == self._life else 0
            self._changed.wait_for(lambda: self._revision > since, wait)
            calls = [dict(call) for call in self._calls.values() if call["revision"] > since]
            return {"life": self._life, "since": self._revision, "calls": calls}

    def proceed(self, call_id: str, paused: int | None = None) -> bool:
        """Let a paused reply go on; with `paused`, only from that pause. False if it had gone on already."""
        with self._changed:
            call = self._calls.get(call_id, {})
            if "paused" not in call or paused not in (None, call["paused"]):
                return False
            del call["paused"]
            self.update(call)
            return True

    def secrets(self) -> list[dict[str, str]]:
        """Each sensitive value that has passed, with the first method that carried it."""
        with self._changed:
            return [{**asdict(each), "method": method} for each, method in self._sensitive.items()]

    def original(self, call_id: str) -> tuple[str, bytes]:
        with self._changed:
            if call_id not in self._calls:
                raise ValueError(f"this proxy has no call {call_id}")
            return self._calls[call_id]["method"], self._originals[call_id]

    def begin(self, method: str, data: bytes, *, sent: bool = False) -> tuple[Call, Rule | None]:
        """Record a call, and choose its fault. One that the harness has `sent` itself gets none."""
        request = unmasked(method, data)
        call: Call = {"began": time.time(), "method": method, "request": masked(request)}
        with self._changed:
            rule = None if sent else self._taking(call, pausing=False)
            call["id"] = f"{self._life}-{self._revision + 1}"
            self._calls[call["id"]], self._originals[call["id"]] = call, data
            self.update(call, rule=rule and rule.name, fault=rule and rule.action, **({"sent": True} if sent else {}))
            for each in sensitive(request):
                self._sensitive.setdefault(each, method)
            while len(self._calls) > KEPT_CALLS:
                del self._originals[self._calls.popitem(last=False)[0]]
            while len(self._sensitive) > KEPT_CALLS:
                self._sensitive.popitem(last=False)
        return call, rule

    def update(self, call: Call, **facts: Any) -> None:
        with self._changed:
            self._revision += 1
            call.update(facts, revision=self._revision)
            self._changed.notify_all()

    def pausing(self, call: Call) -> Rule | None:
        with self._changed:
            return self._taking(call, pausing=True)

    def hold(self, call: Call, rule: Rule) -> None:
        self.update(call, held=time.time())
        self._wait(call, lambda: rule.dropped, LONGEST_HOLD)
        self.update(call, released=time.time())

    def answered(self, call: Call, answer: dict[str, Any], pause: Rule | None = None) -> None:
        """Record an answer. Nobody sees it before its pause has begun."""
        with self._changed:
            self.update(call, answers=[*call.get("answers", []), answer])
            if pause:
                self.update(call, paused=len(call["answers"]))
                self._wait(call, lambda: pause.dropped or "paused" not in call, pause.seconds)
                call.pop("paused", None)
                self.update(call)

    def abandon(self, call: Call) -> None:
        """Its caller has gone, which ends any hold or pause."""
        with self._changed:
            if "ended" not in call:
                self.update(call, abandoned=time.time())

    def _wait(self, call: Call, over: Callable[[], bool], seconds: float) -> None:
        with self._changed:
            self._changed.wait_for(lambda: over() or "abandoned" in call, seconds)

    def _taking(self, call: Call, *, pausing: bool) -> Rule | None:
        rules = [rule for rule in self._rules.values() if (rule.action == PAUSE) == pausing]
        text = json.dumps(call["request"], sort_keys=True) if rules else ""
        return next((rule for rule in rules if rule.takes(call["method"], text)), None)
