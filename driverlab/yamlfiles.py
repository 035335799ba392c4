"""The one reader and writer of YAML, which takes it as kubectl and Helm do. A mistake gets its file, line and key."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import pydantic
import yaml
from pydantic.alias_generators import to_camel
from pydantic_core import ErrorDetails, PydanticKnownError

from driverlab.errors import UsageError, suggestion
from driverlab.yamldialect import Dumper, DuplicateKey, Loader, OwnFormatLoader, SpellingLoader
from driverlab.yamlsizes import MAX_BYTES, MAX_DEPTH, MAX_OWN_VALUES, MAX_VALUES, require_within_limits

MOST_MISTAKES = 20
WANTS_TEXT = ("string_type", "path_type", "model_type")
MESSAGES = {"missing": "this key is required", "model_type": "this must be a mapping of keys"}
SLIPS = {
    r"^ *\t": "Indent with spaces, not tabs.",
    "\xa0": "There is a no-break space, as in text copied from a web page. Type a plain one.",
    "^```": "Remove the Markdown fence.",
    r"\{\{": "If this is a chart's template, give the chart's directory.",
}
SURROGATE_PAIR = re.compile(r"\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w", re.IGNORECASE)
M = TypeVar("M", bound=pydantic.BaseModel)


def _text(value: object, info: pydantic.ValidationInfo) -> object:
    # A file's scalar is left to be refused, so that `read_model` puts its spelling in its place.
    from_file = "known keys" in (info.context or {})
    return json.dumps(value) if isinstance(value, bool | int) and not from_file else value


Text = Annotated[str, pydantic.BeforeValidator(_text, str | float | bool)]
"""A string that may be written without quotes even where it looks like a number or a boolean."""
FormatOne = Annotated[Literal[1], pydantic.BeforeValidator(lambda value: 1 if value == "1" else value)]
"""A file's format version, with or without quotes."""


def _resolved(path: Path, info: pydantic.ValidationInfo) -> Path:
    folder, original = (info.context or {}).get("folder", "."), (info.context or {}).get("original")
    resolved = Path(folder, path.expanduser()).resolve()
    return Path(original, path.expanduser()).resolve() if original and not resolved.is_relative_to(folder) else resolved


def _existing(path: Path) -> Path:
    if not path.exists():
        raise ValueError(f"{path} does not exist")
    return path


Located = Annotated[Path, pydantic.AfterValidator(_resolved)]
Existing = Annotated[Located, pydantic.AfterValidator(_existing)]


def is_address(text: str) -> bool:
    return bool(re.match(r"[a-z+]+://|git@|github\.com/", text))


def _existing_or_address(value: object, info: pydantic.ValidationInfo) -> Path | str:
    if not isinstance(value, str | Path):
        raise PydanticKnownError("string_type")
    # Beside `repo`, a chart is a name in that repository.
    if isinstance(value, str) and (is_address(value) or (info.data or {}).get("repo")):
        return value
    return _existing(_resolved(Path(value), info))


ExistingOrAddress = Annotated[Path | str, pydantic.PlainValidator(_existing_or_address, json_schema_input_type=str)]
"""A path becomes a Path, and an address stays a string."""


class Model(pydantic.BaseModel):
    """A part of one of our file formats: camelCase keys, none unknown."""

    model_config = pydantic.ConfigDict(extra="forbid", frozen=True, alias_generator=to_camel, populate_by_name=True)

    @pydantic.model_validator(mode="before")
    @classmethod
    def _known_keys(cls, data: Any, info: pydantic.ValidationInfo) -> Any:
        if not isinstance(data, dict):
            return data
        keys = [field.alias or name for name, field in cls.model_fields.items()]
        unknown = data.keys() - {*keys, *cls.model_fields}
        (info.context or {}).get("known keys", {}).update(dict.fromkeys(unknown, keys))
        # A key with nothing after it, such as one whose items are all commented out, is an absent key.
        return {key: value for key, value in data.items() if value is not None or key in unknown}


def dump(value: Any) -> str:
    """YAML in which kubectl, Helm and kustomize find each string as it is here."""
    return dump_all([value])


def dump_all(values: Iterable[Any]) -> str:
    return yaml.dump_all(values, Dumper=Dumper, sort_keys=False, allow_unicode=True, width=1 << 30)


def read_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise UsageError(f"Cannot read {path}: {error.strerror}.", "Check the path.") from None
    if len(raw) > MAX_BYTES:
        raise UsageError(f"{path} is larger than the limit of {MAX_BYTES >> 20} MiB.", "Split it into several files.")
    try:
        return raw.decode(yaml.reader.Reader(raw).encoding).removeprefix("\ufeff")
    except yaml.reader.ReaderError as error:
        line = raw.count(b"\n", 0, error.position) + 1
        raise UsageError(f"{path}:{line}: this is not UTF-8 text.", "Save the file as UTF-8.") from None


def documents(text: str, source: object, dialect: type[Loader] = Loader) -> list[tuple[Any, yaml.Node]]:
    """Return each document that is not empty, with the node that knows its lines."""
    found = []
    with _explained(text, source):
        joined = _pairs_joined(text)
        require_within_limits(joined, source, MAX_OWN_VALUES if issubclass(dialect, OwnFormatLoader) else MAX_VALUES)
        loader = dialect(joined)
        while loader.check_node():
            node = loader.get_node()
            assert node is not None
            if (data := loader.construct_document(node)) is not None:
                # Through JSON, as kubectl takes it: no two places then share what an alias stood for.
                found.append((json.loads(json.dumps(data)), node))
    return found


def read_model(path: Path, model: type[M], *, original: Path | None = None) -> M:
    """Return one of our own formats. All of the file's mistakes are reported at once.

    If it lies in a copy of the directory `original`, paths that lead out of the copy start from there.
    """
    text = read_text(path)
    found = documents(text, path, OwnFormatLoader)
    if len(found) != 1:
        raise UsageError(f"{path} holds {len(found)} YAML documents.", "It must hold exactly one.")
    (data, root), spelt = found[0], written(text, path)
    context: dict[str, Any] = {"folder": path.resolve().parent, "original": original, "known keys": {}}
    while True:
        try:
            return model.model_validate(data, context=context)
        except pydantic.ValidationError as failure:
            errors = failure.errors()
        respelt = [_respell(data, spelt, error["loc"]) for error in errors if error["type"] in WANTS_TEXT]
        if not any(respelt):
            mistakes = sorted((_line(root, e["loc"]), _mistake(e, context["known keys"])) for e in errors)
            raise UsageError("\n".join(f"{path}:{line}: {words}" for line, words in mistakes[:MOST_MISTAKES]))


def substitute(data: Any, variables: Mapping[str, str], source: object = None) -> Any:
    """Fill in each ${NAME} after parsing, so that a value stays text. $${NAME} is a literal ${NAME}.

    A name that is not set is a mistake in `source`. Without one it stays: manifests often hold shell scripts.
    """

    def value(match: re.Match[str]) -> str:
        if match[2] not in variables and source is None:
            return match[0]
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
    except DuplicateKey as error:
        raise UsageError(
            f"{source}:{error.key.start_mark.line + 1}: {error.key.value}: this key is given twice."
        ) from None
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark or error.context_mark
        where = f"{source}:{mark.line + 1 if mark else 1}"
        if "nesting depth" in str(error.problem):
            raise UsageError(f"{where}: this nests deeper than the limit of {MAX_DEPTH} levels.") from None
        raise UsageError(f"{where}: broken YAML: {error.problem}.", _remedy(text, mark.line if mark else 0)) from None
    except yaml.reader.ReaderError as error:
        line = text.count("\n", 0, error.position) + 1
        raise UsageError(f"{source}:{line}: broken YAML: {error.reason}.", "Save the file as UTF-8 text.") from None
    except RecursionError:
        raise UsageError(f"{source} nests deeper than the limit of {MAX_DEPTH} levels.") from None
    except (ValueError, TypeError, LookupError) as error:
        raise UsageError(f"{source}: broken YAML: {error}.", "Put the value in quotes.") from None


def _remedy(text: str, line: int) -> str:
    """A parser often notices a slip only on the line after it."""
    near = "\n".join(text.splitlines()[max(line - 1, 0) : line + 1])
    return next(
        (remedy for slip, remedy in SLIPS.items() if re.search(slip, near, re.MULTILINE)), "Fix the YAML there."
    )


def _pairs_joined(text: str) -> str:
    """JSON escapes some characters as two halves, and YAML has no such thing."""
    with suppress(ValueError):
        if SURROGATE_PAIR.search(text) and json.loads(text):
            return SURROGATE_PAIR.sub(lambda m: m[0] if len(m[0]) == 2 else json.loads(f'"{m[0]}"'), text)
    return text


def written(text: str, path: Path) -> Any:
    """Return the first document that is not empty, with each scalar as it is spelt."""
    return next((data for data, _ in documents(text, path, SpellingLoader) if data), None)


def _route(tree: Any, keys: Sequence[int | str]) -> Iterator[tuple[Any, Any]]:
    """Return each collection on the way to an error, with the key taken. Pydantic's own additions are passed over."""
    for key in keys:
        if key in (tree if isinstance(tree, dict) else range(len(tree)) if isinstance(tree, list) else ()):
            yield tree, key
            tree = tree[key]


def _respell(data: Any, written: Any, keys: Sequence[int | str]) -> bool:
    """Where text is wanted, 1.30, 0755 and no are as they were written."""
    for (values, key), (spellings, _) in list(zip(_route(data, keys), _route(written, keys), strict=False))[-1:]:
        if isinstance(values[key], bool | int | float):
            values[key] = str(spellings[key])
            return True
    return False


def _line(node: yaml.Node, keys: Sequence[int | str]) -> int:
    """Return the line of the last key or item that exists on the way to an error."""
    line = 0
    for key in keys:
        children: dict[int | str, tuple[yaml.Node, yaml.Node]] = {}
        if isinstance(node, yaml.MappingNode):
            children = {name.value: (name, item) for name, item in node.value}
        elif isinstance(node, yaml.SequenceNode):
            children = {index: (item, item) for index, item in enumerate(node.value)}
        if key in children:
            start, node = children[key]
            line = start.start_mark.line
    return line + 1


def _mistake(error: ErrorDetails, known_keys: dict[object, list[str]]) -> str:
    where = "".join(f"[{key}]" if isinstance(key, int) else f".{key}" for key in error["loc"]).lstrip(".")
    message = MESSAGES.get(error["type"]) or error.get("ctx", {}).get("error") or error["msg"]
    if error["type"] == "extra_forbidden":
        message = f"unknown key. {suggestion(str(error['loc'][-1]), known_keys.get(error['loc'][-1], []))}"
    return f"{where}: {message}" if where else str(message)
