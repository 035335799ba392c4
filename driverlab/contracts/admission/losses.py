"""What an object brought to a webhook, and no longer has afterwards."""

from collections.abc import Iterator
from typing import Any

# The maps whose keys are the user's. Any other field may be swapped for another, as `valueFrom` for `value`.
MAPS = ("labels", "annotations", "nodeSelector", "data")
# What an item of a list is known by, so that one which is changed or moved is not taken for lost.
IDENTITIES = ("name", "key", "ip", "containerPort", "port", "conditionType", "topologyKey")


def lost(sent: Any, admitted: Any, expects: list[Any], at: str = "") -> Iterator[str]:
    """Return the path of each entry that is gone, unless one of `expects` has a null for it or in its map."""
    field = at.rpartition(".")[2]
    if None in expects:
        return
    if isinstance(sent, dict):
        kept, said = admitted if isinstance(admitted, dict) else {}, [e for e in expects if isinstance(e, dict)]
        if field in MAPS and not any(None in each.values() for each in said):
            yield from (f"{at}[{key}]" for key in sent if key not in kept)
        for key, value in sent.items():
            below = [each[key] for each in said if key in each]
            yield from lost(value, kept.get(key), below, f"{at}.{key}" if at else key)
    elif isinstance(sent, list):
        yield from _lost_items(sent, admitted if isinstance(admitted, list) else [], expects, at)


def _lost_items(sent: list[Any], admitted: list[Any], expects: list[Any], at: str) -> Iterator[str]:
    if at.endswith("finalizers"):
        yield from (f"{at}[{item}]" for item in sent if item not in admitted)
    said = [item for each in expects if isinstance(each, list) for item in each if isinstance(item, dict)]
    for item in sent:
        if (identity := _identity(item)) is None:
            continue
        below = [each for each in said if _identity(each) in (None, identity)]
        # Several may share a name, as the mounts of one volume do.
        losses = [list(lost(item, e, below, f"{at}[{identity}]")) for e in admitted if _identity(e) == identity]
        yield from min(losses, key=len, default=[f"{at}[{identity}]"])


def _identity(item: Any) -> Any:
    """An item of `envFrom` is known by what it refers to."""
    if not isinstance(item, dict):
        return None
    references = (value.get("name") for key, value in item.items() if key.endswith("Ref") and isinstance(value, dict))
    return next((item[key] for key in IDENTITIES if key in item), next(references, None))
