"""Commands that can be posted and pasted: a variable or a private file stands for each secret in them."""

import os
import re
import secrets
import shlex
from collections.abc import Iterable
from pathlib import Path

from driverlab import locations
from driverlab.credentials import looks_secret, secret_settings
from driverlab.files import write_atomically
from driverlab.redaction import Redactor
from driverlab.spellings import SHORTEST_PART

# The flag and the key before a value, as in --set=KEY=VALUE.
NAMING = re.compile(r"(--[\w-]+=)?(?:([\w.\[\]-]+)=(?=[^=]))?")


def private_file(content: str) -> Path:
    """Return a file in driverlab's home that only the user can read. Its name says nothing of its content."""
    directory, raw = locations.home() / "secrets", os.fsencode(content)
    directory.mkdir(0o700, parents=True, exist_ok=True)
    same = (path for path in sorted(directory.glob("secret-*")) if path.is_file() and path.read_bytes() == raw)
    return next(same, None) or write_atomically(directory / f"secret-{secrets.token_hex(4)}", raw)


def pasteable(words: Iterable[str], redactor: Redactor) -> str:
    """Return the words quoted for a shell, which gets each of them back as it is."""
    return " ".join(_quoted(word, redactor) for word in words)


def _quoted(word: str, redactor: Redactor) -> str:
    naming = NAMING.match(word)
    assert naming
    flag, key = naming[1] or "", naming[2] or ""
    hidden = redactor.text(word)
    if hidden == word and not (flag == "--set=" and any(secret_settings(key, word[naming.end() :]))):
        return shlex.quote(word)
    # What looks like a key may be the start of the secret.
    start = next(each for each in (naming[0], flag, "") if hidden.startswith(each))
    return f'{shlex.quote(start) if start else ""}"{_stand_in(word.removeprefix(start))}"'


def _stand_in(value: str) -> str:
    for name, held in sorted(os.environ.items(), key=lambda pair: not looks_secret(pair[0])):
        # The shell changes its own variables, and a short value may be in any variable by chance.
        is_lasting = re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) and name not in ("PWD", "OLDPWD")
        if held == value and is_lasting and (looks_secret(name) or len(value) >= SHORTEST_PART):
            return f"${name}"
    return f"$(cat {shlex.quote(str(private_file(value)))})"
