"""A node's files, in the directories where a component can write."""

import difflib
from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from stat import S_ISDIR, S_ISLNK, S_ISREG
from typing import NamedTuple

from driverlab.components.hostpaths import NOT_INSTALLED_IN, outermost
from driverlab.errors import EnvironmentFailure
from driverlab.providers.protocol import Machine

FOREIGN = "zz-driverlab-foreign.txt"
"""Somebody else's file, put into each of those directories that the node has already."""
# Reading a larger file at every look would take too long, so it is known by its size.
LARGEST_READ = 1 << 20
LARGEST_SHOWN = 1 << 16
NEW, MISSING, EMPTY = "is new", "is missing", "is empty"
# BusyBox's find never runs an `-exec ... +` that stands in parentheses.
LISTING = """
each() { find "$root" \\( PRUNED \\) -prune -o "$@" {} +; }
for root in "$@"; do
  [ -d "$root" ] && root=$root/
  each -exec stat -c 'S\t%f\t%s\t%n'
  each -type l -exec stat -c 'L\t%N\t%n'
  each -type f -size -LARGESTc -exec md5sum
done 2>/dev/null
exit 0
"""


class File(NamedTuple):
    mode: int
    size: int
    content: str
    """Its checksum, or a link's target."""


Files = dict[str, File]
Listings = dict[str, Files]
"""Each host's files, by its name."""
Differences = dict[tuple[str, str], str]
"""What has happened to each path of each host."""


def parse(listing: str) -> tuple[Files, set[str]]:
    """Return the files and links, and the directories. Sockets and devices are nobody's installation."""
    entries, contents = {}, {}
    for line in listing.splitlines():
        match line.split("\t"):
            case ["S", mode, size, path]:
                entries[path.rstrip("/")] = int(mode, 16), int(size)
            case ["L", target, path]:
                contents[path] = target
            case _:
                contents[line[34:]] = line[:32]
    files = {
        p: File(*entry, contents.get(p, "")) for p, entry in entries.items() if S_ISREG(entry[0]) or S_ISLNK(entry[0])
    }
    return files, {path for path, (mode, _) in entries.items() if S_ISDIR(mode)}


def differences(old: Listings, new: Listings) -> Differences:
    """Say what has happened to each path that differs. A file may be the list that a record makes of it."""
    found = {}
    for name in old:
        for path in sorted({*old[name], *new[name]}):
            was, now = (File(*files[path]) if path in files else None for files in (old[name], new[name]))
            if was != now:
                found[name, path] = _change(was, now)
    return found


def _change(was: File | None, now: File | None) -> str:
    if not (was and now):
        return MISSING if was else NEW
    if was.size != now.size:
        return f"has {now.size} bytes in place of {was.size}" if now.size else EMPTY
    return "has other content" if was.content != now.content else f"has the mode {now.mode & 0o7777:o}"


def changed_lines(path: str, old: str, new: str) -> str:
    """The lines around them are left out, since a node's own files may hold secrets."""
    return "\n".join(difflib.unified_diff(old.splitlines(), new.splitlines(), path, path, n=0, lineterm=""))


def missing(found: Differences) -> set[tuple[str, str]]:
    return {place for place, change in found.items() if change in (MISSING, EMPTY)}


def with_contents(patterns: Iterable[str]) -> list[str]:
    """A pattern for a directory stands for all that is in it too."""
    return [each for pattern in patterns for each in (pattern.rstrip("/"), f"{pattern.rstrip('/')}/*")]


def is_among(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, each) for each in with_contents(patterns))


class Host:
    def __init__(self, machine: Machine, roots: Sequence[str], kubelet_root: str) -> None:
        self.machine, self.name, self.roots = machine, machine.name, list(roots)
        pruned = " -o ".join(f"-path {path}" for path in (*NOT_INSTALLED_IN, kubelet_root))
        self._script = LISTING.replace("PRUNED", pruned).replace("LARGEST", str(LARGEST_READ))
        self.before = self._remember()

    def files(self) -> Files:
        return self._list()[0]

    def changes(self) -> dict[str, str]:
        """Say what has happened to each path since before the install."""
        found = differences({self.name: self.before.files}, {self.name: self.files()})
        return {path: change for (_, path), change in found.items()}

    def furnish(self, own_files: Mapping[str, str]) -> None:
        """Give it files of its own. What it has then is what an uninstall must bring it back to."""
        self.write({f"{root}/{FOREIGN}": "not the installer's\n" for root in self.roots if root in self._list()[1]})
        self.write(own_files)
        self.before = self._remember()

    def write(self, files: Mapping[str, str]) -> None:
        script = 'mkdir -p "${0%/*}" && cat >"$0" && sync "$0" "${0%/*}"'
        for path, content in files.items():
            self.machine.check("sh", "-c", script, path, stdin=content.encode())

    def reset(self) -> None:
        """Put the files back as they were before the install."""
        self.restore(self.before)

    def text(self, path: str) -> str | None:
        """Return a file's content, if it is text and not large."""
        content = self.machine.run(["head", "-c", str(LARGEST_SHOWN + 1), path]).stdout
        return None if len(content) > LARGEST_SHOWN or b"\0" in content else content.decode(errors="replace")

    def _list(self) -> tuple[Files, set[str]]:
        return parse(self.machine.check("sh", "-c", self._script, "sh", *self.roots))

    def _remember(self) -> "Copy":
        files, directories = self._list()
        if not (names := [path[1:] for path, file in files.items() if file.content]):
            return Copy(files, directories, b"")
        archive = self.machine.run(["tar", "-c", "-f", "-", "-C", "/", *names])
        if not archive.stdout:
            raise EnvironmentFailure(f"The files of {self.name} cannot be copied: {archive.complaint}")
        return Copy(files, directories, archive.stdout)

    def restore(self, copy: "Copy") -> None:
        files, directories = self._list()
        if added := outermost([*(directories - copy.directories), *(files.keys() - copy.files.keys())]):
            self.machine.check("xargs", "-0", "rm", "-rf", stdin="\0".join(added).encode())
        if altered := [path[1:] for path, file in copy.files.items() if files.get(path) != file and file.content]:
            self.machine.check("tar", "-x", "-f", "-", "-C", "/", *altered, stdin=copy.archive)


class Copy(NamedTuple):
    files: Files
    directories: set[str]
    archive: bytes
