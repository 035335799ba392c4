"""The API reference, from the docstrings as pdoc reads them."""

import inspect
import re
import warnings
from collections.abc import Iterator
from typing import Any

from pdoc import doc

HEAD = """# API reference

Generated from the docstrings by `./inv generate`. Import every name from `driverlab.scenario`;
[scenarios.md](../how-to/scenarios.md) introduces them.
"""
Documented = doc.Doc[Any]


def exports() -> list[Documented]:
    with warnings.catch_warnings():
        # pdoc warns of each annotation that it cannot resolve, and then shows it as written.
        warnings.simplefilter("ignore")
        return sorted(doc.Module.from_name("driverlab.scenario").own_members, key=lambda each: each.name.lower())


def members(exported: Documented) -> list[Documented]:
    """A class's public methods and documented attributes, less those that it has from another exported class."""
    if not isinstance(exported, doc.Class):
        return []
    elsewhere = {name for base in _exported_bases(exported) for name in base.members}
    return [
        each
        for name, each in exported.members.items()
        if not name.startswith(("_", "model_"))
        and name not in elsewhere
        and each.taken_from[0].startswith("driverlab")
        and (each.docstring or (isinstance(each, doc.Function) and each.name not in _fields(exported)))
    ]


def undocumented() -> list[str]:
    public = [each for exported in exports() for each in (exported, *members(exported))]
    return [each.qualname for each in public if not isinstance(each, doc.Variable) and not _own_docstring(each)]


def page() -> str:
    return "\n".join([HEAD, *(part for exported in exports() for part in _section(exported))])


def _section(exported: Documented) -> Iterator[str]:
    yield f"## `{exported.name}`\n"
    if isinstance(exported, doc.Function):
        yield f"`{_signature(exported)}`\n"
    if exported.docstring:
        yield f"{exported.docstring}\n"
    for base in _exported_bases(exported) if isinstance(exported, doc.Class) else ():
        yield f"It also has all that [`{base.name}`](#{base.name.lower()}) has.\n"
    if listed := members(exported):
        yield "".join(f"- `{_signature(each)}`: {' '.join(each.docstring.split())}\n" for each in listed)


def _fields(cls: doc.Class) -> dict[str, object]:
    return getattr(cls.obj, "__dataclass_fields__", {})


def _exported_bases(cls: doc.Class) -> list[doc.Class]:
    return [each for each in exports() if isinstance(each, doc.Class) and each.obj in cls.obj.__bases__]


def _own_docstring(each: Documented) -> bool:
    """A dataclass without one gets its signature instead."""
    return bool(each.docstring) and not each.docstring.startswith(f"{each.name}(")


def _signature(each: Documented) -> str:
    if not isinstance(each, doc.Function):
        return each.name
    signature = each.signature_without_self if each.qualname != each.name else each.signature
    shown = [parameter.replace(annotation=parameter.empty) for parameter in signature.parameters.values()]
    return each.name + re.sub(r"=(<[^,)]*>+|\[.*\])(?=[,)])", "=...", str(inspect.Signature(shown)))
