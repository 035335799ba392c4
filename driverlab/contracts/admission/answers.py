"""What became of a request that passed through admission."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from enum import StrEnum

from driverlab.kube import ApiError, Object

SERVER_SET = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields")
INTERNAL = 500


class Outcome(StrEnum):
    ADMITTED = "admitted"
    DENIED = "denied"
    FAILED = "failed"
    """The webhook could not be called, or answered with an error of its own."""
    INVALID = "invalid"
    """The API server itself refused the object."""


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    object: Object = field(default_factory=dict)
    message: str = ""

    def brief(self) -> Object:
        """Return it as data without the object, which may be very large."""
        return {"outcome": self.outcome, "message": self.message}


def of(request: Callable[[], Object], webhooks: Collection[str]) -> Answer:
    try:
        return Answer(Outcome.ADMITTED, comparable(request()))
    except ApiError as error:
        return Answer(outcome_of(error.status, str(error), webhooks), message=str(error))


def outcome_of(status: int, message: str, webhooks: Collection[str]) -> Outcome:
    """Only its message says which step of admission the API server stopped at."""
    if any(f'failed calling webhook "{name}"' in message for name in webhooks):
        return Outcome.FAILED
    if any(f'webhook "{name}" denied' in message for name in webhooks):
        return Outcome.FAILED if status >= INTERNAL else Outcome.DENIED
    return Outcome.INVALID


def comparable(obj: Object) -> Object:
    """Without what the API server makes anew for each request. It can be created again."""
    # The volume of a pod's token gets a random name.
    plain: Object = json.loads(re.sub(r"kube-api-access-\w{5}", "kube-api-access-token", json.dumps(obj)))
    plain.pop("status", None)
    plain["metadata"] = {key: value for key, value in plain["metadata"].items() if key not in SERVER_SET}
    return plain
