"""The calls that the proxy has seen, and the rules for those to come."""

import json
import threading
import time
import uuid
from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

KEPT_CALLS = 5000
Call = dict[str, Any]


@dataclass
class Rule:
    name: str
    methods: list[str]
    action: str
    matching: str = ""
    times: int | None = 1
    code: str | None = None
    """What the caller gets instead of the driver's answer."""
    distinct: bool = False
    """Apply once to each different request, and not to its retries."""
    released: threading.Event = field(default_factory=threading.Event)
    seen: set[str] = field(default_factory=set)

    def takes(self, method: str, request: str) -> bool:
        fits = method in self.methods and self.matching in request and self.times != 0
        if not fits or (self.distinct and method + request in self.seen):
            return False
        self.seen.add(method + request)
        self.times = self.times and self.times - 1
        return True


class Journal:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._life = uuid.uuid4().hex[:8]
        self._calls: OrderedDict[str, Call] = OrderedDict()
        self._rules: dict[str, Rule] = {}
        self._revision = 0

    def add_rule(self, **rule: Any) -> None:
        with self._lock:
            self._rules[rule["name"]] = Rule(**rule)

    def drop_rule(self, name: str | None = None) -> None:
        """Drop one rule, or all, and let go of what they hold."""
        with self._lock:
            for each in [each for each in self._rules if name in (None, each)]:
                self._rules.pop(each).released.set()

    def changes(self, life: str = "", since: int = 0) -> dict[str, Any]:
        """The calls that changed after a revision of this life of the proxy."""
        with self._lock:
            calls = [dict(call) for call in self._calls.values() if life != self._life or call["revision"] > since]
            return {"life": self._life, "since": self._revision, "calls": calls}

    def begin(self, method: str, request: dict[str, Any]) -> tuple[Call, Rule | None]:
        text = json.dumps(request, sort_keys=True)
        with self._lock:
            rule = next((rule for rule in self._rules.values() if rule.takes(method, text)), None)
            self._revision += 1
            call = {"id": f"{self._life}-{self._revision}", "revision": self._revision, "began": time.time()}
            call |= {"method": method, "request": request, "rule": rule and rule.name, "fault": rule and rule.action}
            self._calls[str(call["id"])] = call
            if len(self._calls) > KEPT_CALLS:
                self._calls.popitem(last=False)
        return call, rule

    def update(self, call: Call, **facts: Any) -> None:
        with self._lock:
            self._revision += 1
            call.update(facts, revision=self._revision)
