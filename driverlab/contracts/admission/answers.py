"""What became of a request that passed through admission."""

import json
import re
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from enum import StrEnum

from driverlab.kube import ApiError, Object

SERVER_SET = ("uid", "resourceVersion", "creationTimestamp", "generation", "managedFields")
JOB_LABELS = ("controller-uid", "job-name", "batch.kubernetes.io/controller-uid", "batch.kubernetes.io/job-name")
BAD_REQUEST, FORBIDDEN, UNPROCESSABLE, INTERNAL = 400, 403, 422, 500
# How the API server names a quota, its storage, another webhook and a policy.
OTHER_CAUSES = re.compile(r'(exceeded|failed|unknown for) quota|etcdserver: |webhook "|ValidatingAdmissionPolicy')


class Outcome(StrEnum):
    ADMITTED = "admitted"
    DENIED = "denied"
    FAILED = "failed"
    """The webhook could not be called, or answered with an error of its own."""
    INVALID = "invalid"
    """The API server itself refused the object, as a bad patch would make it."""
    UNRELATED = "unrelated"
    """It was refused for a reason that says nothing of the webhook, such as a quota or a busy server."""


@dataclass(frozen=True)
class Answer:
    outcome: Outcome
    object: Object = field(default_factory=dict)
    message: str = ""

    def brief(self) -> Object:
        """Return it as data without the object, which may be very large."""
        return {"outcome": self.outcome, "message": self.message}


def of(request: Callable[[], Object], webhooks: Collection[str], *, mutating: bool) -> Answer:
    try:
        return Answer(Outcome.ADMITTED, comparable(request()))
    except ApiError as error:
        return Answer(outcome_of(error.status, str(error), webhooks, mutating=mutating), message=str(error))


def outcome_of(status: int, message: str, webhooks: Collection[str], *, mutating: bool) -> Outcome:
    """Only its message says which step of admission the API server stopped at."""
    if any(f'failed calling webhook "{name}"' in message for name in webhooks):
        return Outcome.FAILED
    if any(f'webhook "{name}" denied' in message for name in webhooks):
        return Outcome.FAILED if status >= INTERNAL else Outcome.DENIED
    is_about_object = status in (BAD_REQUEST, FORBIDDEN, UNPROCESSABLE) or "Internal error occurred" in message
    if mutating and is_about_object and not OTHER_CAUSES.search(message):
        return Outcome.INVALID
    return Outcome.UNRELATED


def comparable(obj: Object) -> Object:
    """Without what the API server makes anew for each request. It can be created again."""
    # The volume of a pod's token gets a random name.
    plain: Object = json.loads(re.sub(r"kube-api-access-\w{5}", "kube-api-access-token", json.dumps(obj)))
    plain.pop("status", None)
    plain["metadata"] = {key: value for key, value in plain["metadata"].items() if key not in SERVER_SET}
    if (plain.get("apiVersion"), plain.get("kind")) == ("batch/v1", "Job") and not plain["spec"].get("manualSelector"):
        _drop_generated_selector(plain)
    return plain


def _drop_generated_selector(job: Object) -> None:
    """The API server makes it from the Job's uid, and refuses it in any other Job."""
    job["spec"].pop("selector", None)
    for metadata in (job["metadata"], job["spec"]["template"].get("metadata") or {}):
        if labels := {key: value for key, value in metadata.pop("labels", {}).items() if key not in JOB_LABELS}:
            metadata["labels"] = labels
