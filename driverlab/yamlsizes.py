"""How large YAML is once its aliases are expanded, found from the parser's events before anything is built."""

from dataclasses import dataclass

import yaml

from driverlab.errors import UsageError

MAX_BYTES = 8 << 20
MAX_VALUES = 1_000_000
MAX_OWN_VALUES = 100_000
"""The limit for driverlab's own formats, whose every value is validated."""
MAX_DEPTH = 100


@dataclass(frozen=True)
class Size:
    values: int = 0
    bytes: int = 0


def require_within_limits(text: str, source: object, most_values: int) -> None:
    """Refuse the text at the line where its documents, taken together, pass a limit."""
    # What Helm or kustomize prints may be longer than a file may be.
    most_bytes = max(MAX_BYTES, len(text.encode()))
    values = size = 0
    anchored: dict[str | None, Size | None] = {}
    unfinished: list[tuple[str | None, Size]] = []
    for event in yaml.parse(text, yaml.CBaseLoader):
        if isinstance(event, yaml.ScalarEvent):
            length = len(event.value.encode())
            values, size = values + 1, size + length
            if event.anchor:
                anchored[event.anchor] = Size(1, length)
        elif isinstance(event, yaml.CollectionStartEvent):
            unfinished.append((event.anchor, Size(values, size)))
            anchored[event.anchor] = None
            values += 1
            if len(unfinished) > MAX_DEPTH + 1:
                raise _refusal(source, event, f"this nests deeper than the limit of {MAX_DEPTH} levels")
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unfinished.pop()
            # An anchor that was given again inside the collection keeps its later meaning.
            anchored[anchor] = anchored[anchor] or Size(values - before.values, size - before.bytes)
        elif isinstance(event, yaml.AliasEvent):
            if (target := anchored.get(event.anchor, Size())) is None:
                raise _refusal(
                    source, event, f"this nests deeper than the limit of {MAX_DEPTH} levels, or contains itself"
                )
            values, size = values + target.values, size + target.bytes
        if values > most_values or size > most_bytes:
            limit = f"{most_values:,} values" if values > most_values else f"{MAX_BYTES >> 20} MiB"
            raise _refusal(source, event, f"with its aliases expanded, this exceeds the limit of {limit}")


def _refusal(source: object, event: yaml.Event, problem: str) -> UsageError:
    return UsageError(f"{source}:{event.start_mark.line + 1 if event.start_mark else 1}: {problem}.")
