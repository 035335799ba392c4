"""Finding a value in a text, however it was escaped or encoded there. Redaction and the log rule both search so."""

import base64
import json
import re
from functools import cached_property
from html.entities import codepoint2name
from urllib.parse import quote, quote_plus

# A shorter value would blank out ordinary words and numbers all over a report.
SHORTEST = 4
SHORTEST_PART = 8
"""A shorter value is hidden only where it stands as a word of its own."""
LONGEST_PATTERN, LONGEST_CLUE = 4000, 60
GO_ESCAPES = {ord(character): f"\\u{ord(character):04x}" for character in "&<>\u2028\u2029"}
PERCENT = "%(?:25)*"
BACKSLASH = rf"(?:\\|{PERCENT}5[Cc])"
# Each round of escaping doubles them.
BACKSLASHES = rf"{BACKSLASH}{{1,64}}+"
LETTERS = {"\n": "n", "\r": "r", "\t": "t", "\b": "b", "\f": "f"}
OTHER_FORMS = {" ": rf"\+|{PERCENT}2[Bb]", "'": r"""'\\*"'\\*"'|'\\+''|'{2,4}|&apos;""", '"': '""'}


class Sought:
    """One value to look for."""

    def __init__(self, value: bytes) -> None:
        self.spellings = spellings(value)
        self._text = value.decode(errors="replace").strip()
        # No escaping changes letters and digits.
        self._anchor: str = max(re.findall("[A-Za-z0-9]+", self._text), key=len, default="")
        self._is_escapable = self._anchor != self._text and SHORTEST <= len(self._text) <= LONGEST_PATTERN

    def found_in(self, text: str) -> set[str]:
        """Return each spelling of the value that the text holds."""
        found = {spelling for spelling in self.spellings if spelling in text}
        if self._is_escapable and self._anchor in text:
            found.update(self._escaped.findall(text))
        return found

    def clues(self) -> set[str]:
        """Return texts for grep: a line in which the value can be found holds one of them."""
        encoded = {spelling for spelling in self.spellings if self._anchor not in spelling}
        return {clue[:LONGEST_CLUE] for clue in {self._anchor or " ", *encoded} if clue.isprintable()}

    @cached_property
    def _escaped(self) -> re.Pattern[str]:
        pattern = ""
        for backslashes, character in re.findall(r"(\\*)([^\\]|\Z)", self._text):
            if character and not (character.isascii() and character.isalnum()):
                pattern += _any_form(character)
            else:
                pattern += (BACKSLASHES if backslashes else "") + character
        return re.compile(pattern)


def spellings(value: bytes) -> set[str]:
    """Return the usual ways in which a value turns up in logs and objects."""
    if len(value) < SHORTEST:
        return set()
    text = value.decode(errors="replace")
    found = {text, text.strip(), json.dumps(text)[1:-1], repr(value)[2:-1], base64.b64encode(value).decode()}
    unescaped = json.dumps(text, ensure_ascii=False)[1:-1]
    found |= {unescaped, unescaped.translate(GO_ESCAPES), repr(text)[1:-1], value.decode(errors="surrogateescape")}
    found |= {quote(value), quote(value, safe=""), quote_plus(value)}
    # As Go prints bytes.
    found |= {" ".join(map(str, value)), value.hex()}
    parts = set()
    for shift, skip in enumerate((0, 2, 3)):
        # Inside a longer base64 text, only the middle is the same whatever stands around the value.
        middle = base64.b64encode(b"\0" * shift + value).decode()[skip : (shift + len(value)) * 4 // 3]
        parts |= {middle, middle.replace("+", "-").replace("/", "_")}
    return {s for s in found if len(s) >= SHORTEST} | {s for s in parts if len(s) >= SHORTEST_PART}


def _any_form(character: str) -> str:
    """Return a pattern for a character as JSON, YAML, Go, Python, protobuf, a shell, a URL or HTML writes it."""
    code, raw, halves = ord(character), character.encode(), character.encode("utf-16-be").hex(" ", 2).split()
    after_backslash = [
        BACKSLASHES.join(f"u{half}" for half in halves),
        BACKSLASHES.join(f"x{byte:02x}" for byte in raw),
        BACKSLASHES.join(f"{byte:03o}" for byte in raw),
        f"U{code:08x}|x{code:02x}",
        *LETTERS.get(character, ""),
    ]
    name = f"|{codepoint2name[code]}" if code in codepoint2name else ""
    encoded = ["".join(f"{PERCENT}{byte:02x}" for byte in raw), f"&(?:amp;)*(?:#0*{code}|#x0*{code:x}{name});"]
    other = [OTHER_FORMS[character]] if character in OTHER_FORMS else []
    bare = "|".join([f"(?i:{'|'.join(encoded)})", *other, re.escape(character)])
    return f"(?:{BACKSLASHES}(?i:{'|'.join(after_backslash)})|(?:{BACKSLASHES})?(?:{bare}))"
