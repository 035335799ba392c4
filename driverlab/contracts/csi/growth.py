"""What piles up from one volume to the next, in the driver's container and in the cluster."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import cache, partial
from typing import Any

from driverlab.contracts import inventory
from driverlab.contracts.csi.rules.data import ZOMBIE
from driverlab.contracts.csi.target import CsiTarget
from driverlab.kube import ApiError, Client, Object, describe, namespace_of
from driverlab.scenario import CannotObserve, Lab
from driverlab.scenario.faults import signals

# A child that has ended and was never waited for has no namespace any more, so children count too.
PROCESSES = """
mounts=$(readlink "/proc/$0/ns/mnt")
for process in /proc/[0-9]*; do
  if [ "$(readlink "$process/ns/mnt")" = "$mounts" ] || grep -q "^PPid:.$0$" "$process/status"; then
    awk -v descriptors="$(ls "$process/fd" | wc -l)" '
      /^Name:/ { name = $2 } /^State:/ { state = $2 } /^RssAnon:/ { kib = $2 }
      END { if (state) print descriptors + 0, kib + 0, state, name }' "$process/status"
  fi
done 2>/dev/null; :
"""
Scopes = Callable[[str], dict[str, bool]]
"""Gives the kinds of an API version, each with whether it is namespaced."""


def usage(target: CsiTarget) -> dict[str, Any]:
    _, machine, container = target.driver.plugin_pod(target.node.name).locate(target.driver.plugin().container)
    return parse_usage(machine.check("sh", "-c", PROCESSES, str(signals.first_process(machine, container))))


def parse_usage(text: str) -> dict[str, Any]:
    """Add up the output of PROCESSES."""
    rows = [line.split(" ", 3) for line in text.splitlines()]
    programs = [name + ZOMBIE if state == "Z" else name for _, _, state, name in rows]
    return {
        "processes": len(rows),
        "descriptors": sum(int(row[0]) for row in rows),
        "memory_kib": sum(int(row[1]) for row in rows),
        "programs": Counter(programs),
    }


def objects(lab: Lab, earlier: Collection[str]) -> tuple[Counter[str], dict[str, str]]:
    """Count the cluster's lasting objects by kind. Also return, by kind, why an owner reference is void.

    The owners of those that `earlier` names are not looked up, since no volume brought them.
    """
    scopes = cache(partial(_scopes, lab.api))
    kept = lasting(inventory.take(lab).values(), scopes)
    void = {obj["kind"]: why for obj in kept if describe(obj) not in earlier and (why := void_owner(obj, scopes))}
    return Counter(obj["kind"] for obj in kept), void


def lasting(present: Collection[Object], scopes: Scopes) -> list[Object]:
    """Leave out what the garbage collector will take. It may need half a minute to learn of a new kind."""
    uids = {obj["metadata"].get("uid") for obj in present}

    def is_garbage(obj: Object) -> bool:
        owners = {owner["uid"] for owner in obj["metadata"].get("ownerReferences") or []}
        # One that has been deleted and is still there is held by a finalizer.
        is_held = "deletionTimestamp" in obj["metadata"]
        return bool(owners) and not owners & uids and not is_held and not void_owner(obj, scopes)

    kept = [obj for obj in present if not is_garbage(obj)]
    return kept if len(kept) == len(present) else lasting(kept, scopes)


def void_owner(obj: Object, scopes: Scopes) -> str | None:
    """Say why the garbage collector cannot look up one of the object's owners."""
    for owner in obj["metadata"].get("ownerReferences") or []:
        is_namespaced = scopes(owner["apiVersion"]).get(owner["kind"])
        named = f"an owner reference names {owner['kind']} of {owner['apiVersion']}"
        if is_namespaced is None:
            return f"{named}, which the cluster does not serve"
        if is_namespaced and not namespace_of(obj):
            return f"{named}, which cannot own an object that has no namespace"
    return None


def _scopes(api: Client, version: str) -> dict[str, bool]:
    try:
        listing = api.request("GET", f"/apis/{version}" if "/" in version else f"/api/{version}")
    except ApiError as error:
        if error.status != 404:
            raise CannotObserve(f"The kinds of {version}, which an owner reference names: {error}") from None
        return {}
    return {each["kind"]: each["namespaced"] for each in listing["resources"] if "/" not in each["name"]}
