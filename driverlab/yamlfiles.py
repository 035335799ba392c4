"""The one reader of users' YAML. A mistake gets its file, line and key."""

import codecs
import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import pydantic
import yaml
from pydantic.alias_generators import to_camel

from driverlab.errors import UsageError, suggestion

MAX_BYTES = 8 << 20
MAX_VALUES = 1_000_000
MAX_DEPTH = 100
MERGE = "tag:yaml.org,2002:merge"
M = TypeVar("M", bound=pydantic.BaseModel)


class _WrittenFloat(float):
    """A number that remembers its spelling, since the version 1.30 is not 1.3."""

    spelling: str


def _as_written(value: object) -> object:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, _WrittenFloat):
        return value.spelling
    return str(value) if isinstance(value, int) else value


Text = Annotated[str, pydantic.BeforeValidator(_as_written, str | float | bool)]
"""A string that may be written without quotes even where it looks like a number or a boolean."""
FormatOne = Annotated[Literal[1], pydantic.BeforeValidator(lambda value: 1 if value == "1" else value)]
"""A file's format version, with or without quotes."""


def _resolved(path: Path, info: pydantic.ValidationInfo) -> Path:
    return Path((info.context or {}).get("folder", "."), path.expanduser()).resolve()


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


Located = Annotated[Path, pydantic.AfterValidator(_resolved)]
Existing = Annotated[Located, pydantic.AfterValidator(_existing)]


class Model(pydantic.BaseModel):
    """A part of one of our file formats: camelCase keys, none unknown."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, alias_generator=to_camel, populate_by_name=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data:
            if key not in keys and key not in cls.model_fields:
                raise _UnknownKey(str(key), keys)
        # A key with nothing after it, such as one whose items are all commented out, is an absent key.
        return {key: value for key, value in data.items() if value is not None}


class _UnknownKey(ValueError):
    def __init__(self, key: str, known: list[str]) -> None:
        super().__init__(f"unknown key. {suggestion(key, known)}")
        self.key = key


class _Loader(yaml.SafeLoader):
    pass


def _float(loader: _Loader, node: yaml.ScalarNode) -> float:
    number = _WrittenFloat(loader.construct_yaml_float(node))
    number.spelling = node.value
    return number


_Loader.add_constructor("tag:yaml.org,2002:float", _float)
# Kubernetes reads dates and a lone "=" as plain strings.
for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda loader, node: node.value)
yaml.SafeDumper.add_representer(_WrittenFloat, yaml.SafeDumper.represent_float)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    if len(raw) > MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB.", "Split it into several files.")
    try:
        return raw.decode("utf-16" if raw.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) else "utf-8-sig")
    except UnicodeDecodeError as error:
        line = raw.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{path}:{line}: this is not UTF-8 text.", "Save the file as UTF-8.") from None


def documents(text: str, source: object) -> list[tuple[Any, yaml.Node]]:
    """Each document that is not empty, with the node that knows its lines."""
    found = []
    with _explained(text, source):
        loader = _Loader(text)
        while loader.check_node():
            node = loader.get_node()
            assert node is not None
            _measure(node, source, {}, 0)
            if (data := loader.construct_document(node)) is not None:
                found.append((data, node))
    return found


def read_model(path: Path, model: type[M]) -> M:
    found = documents(read_text(path), path)
    if len(found) != 1:
        raise UsageError(f"{path} holds {len(found)} YAML documents.", "It must hold exactly one.")
    data, node = found[0]
    try:
        return model.model_validate(data, context={"folder": path.resolve().parent})
    except pydantic.ValidationError as error:
        first = error.errors()[0]
        cause = first.get("ctx", {}).get("error")
        keys = [*first["loc"], *([cause.key] if isinstance(cause, _UnknownKey) else [])]
        message = {"missing": "this key is required", "model_type": "this must be a mapping of keys"}.get(first["type"])
        where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in keys).lstrip(".")
        raise UsageError(
            f"{path}:{_line(node, keys)}: {where + ': ' if where else ''}{message or cause or first['msg']}"
        ) from None


def substitute(data: Any, variables: dict[str, str], source: object) -> Any:
    """Fill in each ${NAME} after parsing, so that a value stays text. $${NAME} is a literal ${NAME}."""

    def value(match: re.Match[str]) -> str:
        if match[1]:
            return match[0][1:]
        if match[2] not in variables:
            raise UsageError(f"{source} uses ${{{match[2]}}}, which is not set.", f"Set it, or write $${{{match[2]}}}.")
        return variables[match[2]]

    if isinstance(data, dict):
        return {substitute(key, variables, source): substitute(item, variables, source) for key, item in data.items()}
    if isinstance(data, list):
        return [substitute(item, variables, source) for item in data]
    return re.sub(r"(\$?)\$\{(\w+)\}", value, data) if isinstance(data, str) else data


@contextmanager
def _explained(text: str, source: object) -> Iterator[None]:
    try:
        yield
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        where = f"{source}:{mark.line + 1 if mark else 1}"
        remedy = "Indent with spaces, not tabs." if "'\\t'" in str(error.problem) else "Mend the YAML there."
        raise UsageError(f"{where}: broken YAML: {error.problem}.", remedy) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UsageError(f"{source}:{line}: broken YAML: {error.reason}.", "Save the file as UTF-8 text.") from None
    except RecursionError:
        raise UsageError(f"{source} nests deeper than the limit of {MAX_DEPTH} levels.") from None
    except ValueError as error:
        raise UsageError(f"{source}: broken YAML: {error}.", "Put the value in quotes.") from None


def _measure(node: yaml.Node, source: object, sizes: dict[int, int], depth: int) -> int:
    """How many values a node stands for once its aliases are expanded, found without expanding them."""
    if id(node) in sizes:
        return sizes[id(node)]
    where = f"{source}:{node.start_mark.line + 1}"
    if depth > MAX_DEPTH:
        raise UsageError(f"{where}: this nests deeper than the limit of {MAX_DEPTH} levels, or contains itself.")
    children: list[yaml.Node] = node.value if isinstance(node, yaml.SequenceNode) else []
    if isinstance(node, yaml.MappingNode):
        children = [part for pair in node.value for part in pair]
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != MERGE:
                if key.value in seen:
                    raise UsageError(f"{source}:{key.start_mark.line + 1}: {key.value}: this key is given twice.")
                seen.add(key.value)
    size = 1 + sum(_measure(child, source, sizes, depth + 1) for child in children)
    if size > MAX_VALUES:
        raise UsageError(f"{where}: with its aliases expanded, this exceeds the limit of {MAX_VALUES:,} values.")
    sizes[id(node)] = size
    return size


def _line(node: yaml.Node, keys: Sequence[int | str]) -> int:
    line = node.start_mark.line
    for key in keys:
        if isinstance(node, yaml.MappingNode):
            for name, value in node.value:
                if name.value == str(key):
                    line, node = name.start_mark.line, value
        elif isinstance(node, yaml.SequenceNode) and isinstance(key, int) and key < len(node.value):
            node = node.value[key]
            line = node.start_mark.line
    return line + 1
