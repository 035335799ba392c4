"""Whose fault it is when the API server refuses a scenario's object."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from driverlab.errors import Owner
from driverlab.kube import ApiError, Client, KubeError, Object, unless_absent

ADMISSION = "admissionregistration.k8s.io/v1"
INVALID, INTERNAL = 422, 500
# Webhooks usually leave this namespace alone.
UNWATCHED = "kube-system"


class Refused(ApiError):
    def __init__(self, error: ApiError, owner: Owner) -> None:
        super().__init__(error.status, str(error), error.reason)
        self.owner = owner


@contextmanager
def attributed(api: Client, obj: Object) -> Iterator[None]:
    """Give an owner to a refusal of this object inside the block."""
    try:
        yield
    except ApiError as error:
        raise Refused(error, _owner(api, obj, error)) from None


def owner_by_status(status: int) -> Owner:
    return Owner.USER if status < INTERNAL and status not in (401, 429) else Owner.HARNESS


def _owner(api: Client, obj: Object, error: ApiError) -> Owner:
    with suppress(KubeError):
        mutating, validating = (_webhooks(api, kind, obj) for kind in ("Mutating", "Validating"))
        # The API server names a webhook that denied a request, or that it could not call.
        if any(f'"{name}"' in str(error) for name in (*mutating, *validating)):
            return Owner.COMPONENT
        if mutating and error.status in (INVALID, INTERNAL) and _is_valid_elsewhere(api, obj):
            return Owner.COMPONENT
    return owner_by_status(error.status)


def _webhooks(api: Client, sort: str, obj: Object) -> list[str]:
    """Return the names of those whose rules cover the object's resource."""
    plural, configurations = api.resource(f"{obj['apiVersion']}/{obj['kind']}").plural, []
    with unless_absent():
        configurations = api.select(f"{ADMISSION}/{sort}WebhookConfiguration")
    return [
        webhook["name"]
        for configuration in configurations
        for webhook in configuration.get("webhooks") or []
        for rule in webhook.get("rules") or []
        if {plural, "*"} & {resource.partition("/")[0] for resource in rule["resources"]}
    ]


def _is_valid_elsewhere(api: Client, obj: Object) -> bool:
    """Then it was a mutation that corrupted it. A change to an existing object is not tried."""
    if api.current(obj):
        return False
    with suppress(ApiError):
        return bool(api.create({**obj, "metadata": {**obj["metadata"], "namespace": UNWATCHED}}, dry_run=True))
    return False
