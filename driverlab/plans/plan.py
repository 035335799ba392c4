"""The format of a plan: operations, and the faults injected into them, as a file that a person can commit."""

import os
import re
from pathlib import Path
from typing import Any, Literal, Self

import pydantic

from driverlab.yamlfiles import FormatOne, Model, Text, dump

MOST_OPERATIONS = 1000
Verb = Literal[
    "mount", "remount", "unmount", "mkdir", "mknod", "remove", "rename", "link", "open", "write", "resize", "sync",
    "chmod", "chown", "ioctl", "run", "connect", "request",
]  # fmt: skip
ERRNOS = {"mount": "EIO", "unmount": "EBUSY", "run": "ENOMEM", "connect": "ECONNREFUSED", "sync": "EIO", "ioctl": "EIO"}

ON_CONNECTIONS = ("refuse", "hang", "cut")
AT_REQUESTS = {
    "refuse": "connections were refused from {} on",
    "hang": "{} got no reply until the call had been retried",
    "cut": "the connection was cut after {}, so the reply was lost",
    "kill": "the driver was killed after {}, before it had read the reply",
}
ON_HOSTS = {
    "kill": "the container was killed just after {}",
    "power-cut": "the node lost its power just after {}",
    "stall": "the uninstaller was held just after {}, while a node joined",
    "overtake": "the installer was still held just after {}",
}


class Syscall(Model):
    """A point in a program: a system call that changes something, named by what it does."""

    verb: Verb
    of: str = "*"
    """A glob for the end of its path."""
    nth: pydantic.PositiveInt = 1

    def __str__(self) -> str:
        if self.verb == "request":
            return f"its request number {self.nth} to the backend"
        path = "" if self.of == "*" else f" of {self.of}"
        return f"the {self.verb}{path}" + (f" (number {self.nth})" if self.nth > 1 or not path else "")


class Injection(Model):
    """A fault at a point. With a step it comes inside the call; otherwise before the call, or after its answer."""

    fault: Literal[
        "kill", "power-cut", "fail", "stall", "overtake", "fail-program", "kill-program", "refuse", "hang", "cut"
    ]
    call: str = ""
    when: Literal["before", "after"] = "after"
    step: Syscall | None = None
    onwards: bool = False
    """The call is retried, and meets the fault one request later each time, until it makes no more."""

    @property
    def errno(self) -> str:
        return ERRNOS.get(self.step.verb if self.step else "", "ENOSPC")

    @pydantic.model_validator(mode="after")
    def _complete(self) -> Self:
        if not self.step and not (self.call and self.fault in ("kill", "power-cut")):
            raise ValueError(f"{self.fault} needs a step")
        if self.fault.endswith("-program") and self.step and self.step.verb != "run":
            raise ValueError(f"{self.fault} needs a step whose verb is run")
        at_request = self.step and self.step.verb == "request"
        if self.fault in ON_CONNECTIONS and not at_request:
            raise ValueError(f"{self.fault} needs a step whose verb is request")
        if at_request and self.fault not in (*ON_CONNECTIONS, "kill"):
            raise ValueError(f"a request takes the faults {', '.join(ON_CONNECTIONS)} and kill")
        if self.onwards and not (at_request and self.fault in ("cut", "kill")):
            raise ValueError("onwards goes with cut or kill at a request")
        if self.step and self.when == "before":
            raise ValueError("give only one of step and when")
        return self

    def __str__(self) -> str:
        if self.step and self.step.verb == "request":
            where = "each of its requests to the backend in turn" if self.onwards else self.step
            return f"inside {self.call}, {AT_REQUESTS[self.fault].format(where)}"
        if not self.call:
            return ON_HOSTS.get(self.fault, self.fault + " at {}").format(self.step)
        if self.fault == "overtake":
            return f"inside {self.call}, just after {self.step}, another volume's call overtook it"
        if self.fault.endswith("-program") and self.step:
            outcome = "was killed" if self.fault == "kill-program" else "exited with status 1 and no output"
            return f"inside {self.call}, the program {self.step.of} {outcome}"
        if self.fault in ("fail", "stall"):
            outcome = f"failed with {self.errno}" if self.fault == "fail" else "was stalled until its caller gave up"
            return f"inside {self.call}, {self.step} {outcome}"
        what = "the driver was killed" if self.fault == "kill" else "the node lost its power"
        return f"{what} inside {self.call}, just after {self.step}" if self.step else f"{what} {self.when} {self.call}"


class Operation(Model):
    """One line of a plan. Its contract says which of the other keys each `do` takes."""

    do: Text
    volume: Text | None = None
    other: Text | None = None
    """For restore and clone, the source. For start, a volume that starts at the same time, or overtakes."""
    calls: Literal["repeated", "lost", "overlapped"] | None = None
    injections: list[Injection] = pydantic.Field([], alias="strikes")

    def written(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_defaults=True)

    def keeping(self, injections: Any) -> "Operation":
        """Return the same operation with only those of its injections that are in this collection."""
        return self.model_copy(update={"injections": [each for each in self.injections if each in injections]})

    def __str__(self) -> str:
        words = [self.do.replace("-", " "), *filter(None, [self.volume])]
        if self.other:
            words += ["with" if self.do == "start" else "from", self.other]
        faults = list(map(str, self.injections))
        if self.calls:
            faults.append(f"each call {self.calls}")
        return " ".join(words) + (f": {'; '.join(faults)}" if faults else "")


class Plan(Model):
    format: FormatOne
    component: Text
    """A bundled component's name, or a path relative to the plan."""
    contract: Literal["csi", "admission", "chart"] = "csi"
    volume: Text | None = None
    """For the CSI contract, the name of the sample volume."""
    rule: str | None = None
    """The rule that it was seen to break."""
    cause: str | None = None
    operations: list[Operation] = pydantic.Field(min_length=1)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _limited(cls, data: Any) -> Any:
        listed = data.get("operations") if isinstance(data, dict) else None
        if isinstance(listed, list) and len(listed) > MOST_OPERATIONS:
            raise ValueError(f"a plan has at most {MOST_OPERATIONS} operations")
        return data

    def text(self, directory: Path) -> str:
        """Return it as a file in that directory. Until then `component` is relative to the working directory."""
        given = Path(self.component)
        component = os.path.relpath(given.resolve(), directory.resolve()) if given.exists() else self.component
        without_login = re.sub(r"(?<=://)[^/@]*@", "", component)
        return dump(self.model_dump(mode="json", by_alias=True, exclude_defaults=True) | {"component": without_login})
