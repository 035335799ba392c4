"""The API reference, from the docstrings as pdoc reads them. A docstring that begins with @private is left out."""

import functools
import inspect
import re
import warnings
from collections.abc import Iterator
from typing import Any

from pdoc import doc

from development.reference_groups import ALIASES, CONSTRUCTED, CONTRACT_MEMBERS, GROUPS

MODULES = ("driverlab.scenario", "driverlab.contracts")
HEAD = """# API reference

Generated from the docstrings by `./inv generate`. Whatever is not listed here is private, and may change.
[scenarios.md](../how-to/scenarios.md) introduces `driverlab.scenario`, and [contracts.md](../how-to/contracts.md)
introduces `driverlab.contracts`.
"""
Documented = doc.Doc[Any]


@functools.cache
def exports() -> dict[str, Documented]:
    with warnings.catch_warnings():
        # pdoc warns of each annotation that it cannot resolve, and then shows it as written.
        warnings.simplefilter("ignore")
        return {each.name: each for module in MODULES for each in doc.Module.from_name(module).own_members}


def members(exported: Documented) -> list[Documented]:
    """Return a class's public methods and documented attributes, less those from another exported class."""
    if not isinstance(exported, doc.Class):
        return []
    if exported.name in CONTRACT_MEMBERS:
        return [exported.members[name] for name in CONTRACT_MEMBERS[exported.name]]
    elsewhere = {name for base in _exported_bases(exported) for name in base.members}
    return [
        each
        for name, each in exported.members.items()
        if not name.startswith(("_", "model_"))
        and not each.docstring.startswith("@private")
        and name not in elsewhere
        and each.taken_from[0].startswith("driverlab")
        and (each.docstring or (isinstance(each, doc.Function) and each.name not in _fields(exported)))
    ]


def undocumented() -> list[str]:
    public = [each for exported in exports().values() for each in (exported, *members(exported))]
    return [each.qualname for each in public if not isinstance(each, doc.Variable) and not _own_docstring(each)]


def ungrouped() -> list[str]:
    return sorted(exports().keys() - {name for group in GROUPS for name in group.names})


def page() -> str:
    parts = [HEAD]
    for group in GROUPS:
        parts += [f"## {group.title}\n", f"```python\n{inspect.cleandoc(group.example)}\n```\n"]
        parts += [part for name in group.names for part in _section(exports()[name])]
    return "\n".join(parts)


def _section(exported: Documented) -> Iterator[str]:
    yield f"### `{exported.name}`\n"
    if isinstance(exported, doc.Function) or exported.name in CONSTRUCTED:
        yield f"`{_signature(exported)}`\n"
    yield f"{ALIASES.get(exported.name) or exported.docstring}\n"
    for base in _exported_bases(exported) if isinstance(exported, doc.Class) else ():
        yield f"It also has all that [`{base.name}`](#{base.name.lower()}) has.\n"
    if listed := members(exported):
        yield "".join(f"- `{_signature(each)}`: {' '.join(each.docstring.split())}\n" for each in listed)


def _fields(cls: doc.Class) -> dict[str, object]:
    return getattr(cls.obj, "__dataclass_fields__", {})


def _exported_bases(cls: doc.Class) -> list[doc.Class]:
    return [each for each in exports().values() if isinstance(each, doc.Class) and each.obj in cls.obj.__bases__]


def _own_docstring(each: Documented) -> bool:
    """A dataclass without a docstring gets its signature instead."""
    return bool(each.docstring) and not each.docstring.startswith(f"{each.name}(")


def _signature(each: Documented) -> str:
    if isinstance(each, doc.Variable):
        text = re.sub(r"Annotated\[(\w+), [^]]*\]", r"\1", each.annotation_str)
    elif isinstance(each, doc.Function) and each.qualname != each.name:
        # pdoc's own form of a long signature has several lines.
        text = inspect.Signature.__str__(each.signature_without_self)
    else:
        text = str(inspect.signature(each.obj)).removesuffix(" -> None" if isinstance(each, doc.Class) else "")
    text = re.sub(r"<Severity\.(\w+): \S+>", r"\1", text)
    text = re.sub(r"(?<== )(<.*?>+|\[.*?\]|\(Recovery.*\),\))(?=[,)])", "...", text)
    # A reader knows each type by its own name, not by its module's.
    return each.name + re.sub(r"\b(?:[a-z_]+\.)+(?=[A-Za-z_])|~", "", text).replace("dict[str, Any]", "Object")
