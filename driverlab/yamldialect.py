"""The YAML of kubectl, Helm and kustomize, which is neither version 1.1 nor 1.2."""

import json
import math
import re
from typing import Any

import yaml
from yaml._yaml import CParser
from yaml.composer import Composer
from yaml.constructor import SafeConstructor
from yaml.resolver import BaseResolver

TAG = "tag:yaml.org,2002:"
PLAIN = "plain"
WORDS: dict[str, Any] = {
    spelling: value
    for words, value in (
        (("y", "yes", "true", "on"), True),
        (("n", "no", "false", "off"), False),
        (("", "~", "null"), None),
        ((".inf", "+.inf"), math.inf),
        (("-.inf",), -math.inf),
    )
    for word in words
    for spelling in (word, word.title(), word.upper())
}
INTEGER = re.compile(r"[-+]?(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(0[0-7]*)|[1-9][0-9]{0,19})")
FLOAT = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]+)?")


def plain_value(text: str) -> Any:
    """Return what a scalar without quotes stands for."""
    if text in WORDS or text.startswith("_"):
        return WORDS.get(text, text)
    digits = text.replace("_", "")
    if integer := INTEGER.fullmatch(digits):
        return int(digits, 8 if integer[2] else 0)
    return float(digits) if FLOAT.fullmatch(digits) and math.isfinite(float(digits)) else text


class Loader(Composer, CParser, SafeConstructor, BaseResolver):
    """Nodes are composed in Python, where too deep a nesting is an exception and not a crash."""

    def __init__(self, text: str) -> None:
        CParser.__init__(self, text)
        Composer.__init__(self)
        SafeConstructor.__init__(self)
        BaseResolver.__init__(self)

    def resolve(self, kind: type[yaml.Node], value: Any, implicit: Any) -> Any:
        if kind is yaml.ScalarNode and implicit[0]:
            return f"{TAG}merge" if value == "<<" else PLAIN
        return super().resolve(kind, value, implicit)  # type: ignore[no-untyped-call]

    def compose_node(self, parent: Any, index: Any) -> Any:
        # An anchor may be given again.
        if not self.check_event(yaml.AliasEvent):
            self.anchors.pop(getattr(self.peek_event(), "anchor", None), None)
        return super().compose_node(parent, index)

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        self.flatten_mapping(node)
        return {self.key(key): self.construct_object(value, deep) for key, value in node.value}

    def key(self, node: yaml.Node) -> str:
        value = self.construct_scalar(node) if node.tag != PLAIN else plain_value(node.value)  # type: ignore[arg-type]
        return value if isinstance(value, str) else json.dumps(value)


CONSTRUCTORS: dict[str | None, Any] = {
    PLAIN: lambda _, node: plain_value(node.value),
    f"{TAG}binary": lambda loader, node: loader.construct_yaml_binary(node).decode(errors="replace"),
    f"{TAG}merge": Loader.construct_scalar,
    f"{TAG}timestamp": Loader.construct_scalar,
}
Loader.yaml_constructors = {**SafeConstructor.yaml_constructors, **CONSTRUCTORS}


class OwnFormatLoader(Loader):
    """In our own formats a key is always as it was written."""

    def key(self, node: yaml.Node) -> str:
        return str(self.construct_scalar(node))  # type: ignore[arg-type]


class DuplicateKey(Exception):
    def __init__(self, key: yaml.ScalarNode) -> None:
        self.key = key


class SpellingLoader(OwnFormatLoader):
    """Each scalar is the text that was written, and a key that is given twice is refused."""

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise DuplicateKey(key)
            seen.add(key.value)
        return node


SpellingLoader.yaml_constructors = {**Loader.yaml_constructors, **dict.fromkeys([PLAIN], Loader.construct_scalar)}


class Dumper(yaml.CSafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        text = text.encode(errors="backslashreplace").decode()
        style = None if isinstance(plain_value(text), str) else "'"
        # These are line breaks to some readers, so they are escaped.
        return self.represent_scalar(f"{TAG}str", text, '"' if re.search("[\x85\u2028\u2029]", text) else style)


Dumper.add_representer(str, Dumper.represent_text)
Dumper.add_multi_representer(str, Dumper.represent_text)
