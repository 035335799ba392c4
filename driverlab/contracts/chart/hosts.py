"""A node's files, in the folders where a component can write."""

from collections.abc import Iterable, Mapping, Sequence
from fnmatch import fnmatchcase
from stat import S_ISDIR, S_ISLNK, S_ISREG
from typing import NamedTuple

from driverlab.components.hostpaths import NOT_INSTALLED_IN, outermost
from driverlab.errors import EnvironmentFailure
from driverlab.providers.protocol import Machine

FOREIGN = "zz-driverlab-foreign.txt"
"""Somebody else's file, put into each of those folders that the node has already."""
# Reading a larger file at every look would take too long, so it is known by its size.
LARGEST_READ = 1 << 20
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
BUSY = """
for status in $(grep -l '^State:.[RD]' /proc/[0-9]*/task/*/status 2>/dev/null); do
  grep -qE "/pods/($0)/containers/" "${status%/*}/mountinfo" 2>/dev/null && exit 0
done
exit 1
"""


class File(NamedTuple):
    mode: int
    size: int
    content: str
    """Its checksum, or a link's target."""


Files = dict[str, File]


def parse(listing: str) -> tuple[Files, set[str]]:
    """The files and links, and the folders. Sockets and devices are nobody's installation."""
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


def changes(old: Files, new: Files) -> dict[str, str]:
    """For each path that differs, what has happened to it."""

    def word(was: File | None, now: File | None) -> str:
        if not (was and now):
            return MISSING if was else NEW
        if was.size != now.size:
            return f"has {now.size} bytes in place of {was.size}" if now.size else EMPTY
        return "has other content" if was.content != now.content else f"has the mode {now.mode & 0o7777:o}"

    return {path: word(old.get(path), new.get(path)) for path in sorted({*old, *new}) if old.get(path) != new.get(path)}


def with_contents(patterns: Iterable[str]) -> list[str]:
    """A pattern for a folder stands for all that is in it too."""
    return [each for pattern in patterns for each in (pattern.rstrip("/"), f"{pattern.rstrip('/')}/*")]


def is_among(name: str, patterns: Iterable[str]) -> bool:
    return any(fnmatchcase(name, each) for each in with_contents(patterns))


class Host:
    def __init__(self, machine: Machine, roots: Sequence[str], kubelet_root: str) -> None:
        self.machine, self.name, self.roots = machine, machine.name, list(roots)
        pruned = " -o ".join(f"-path {path}" for path in (*NOT_INSTALLED_IN, kubelet_root))
        self._script = LISTING.replace("PRUNED", pruned).replace("LARGEST", str(LARGEST_READ))
        self._untouched = self.before = self._remember()

    def files(self) -> Files:
        return self._list()[0]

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
        """As it was before the install."""
        self._restore(self.before)

    def clear(self) -> None:
        """As it was before the scenario."""
        self._restore(self._untouched)

    def is_busy(self, pods: Sequence[str]) -> bool:
        """Whether a process of a pod with one of these uids is computing, or waits for the disk."""
        return bool(pods) and not self.machine.run(["sh", "-c", BUSY, "|".join(pods)]).status

    def _list(self) -> tuple[Files, set[str]]:
        return parse(self.machine.check("sh", "-c", self._script, "sh", *self.roots))

    def _remember(self) -> "Copy":
        files, folders = self._list()
        if not (names := [path[1:] for path, file in files.items() if file.content]):
            return Copy(files, folders, b"")
        archive = self.machine.run(["tar", "-c", "-f", "-", "-C", "/", *names])
        if not archive.stdout:
            raise EnvironmentFailure(f"The files of {self.name} cannot be copied: {archive.complaint}")
        return Copy(files, folders, archive.stdout)

    def _restore(self, copy: "Copy") -> None:
        files, folders = self._list()
        if added := outermost([*(folders - copy.folders), *(files.keys() - copy.files.keys())]):
            self.machine.check("xargs", "-0", "rm", "-rf", stdin="\0".join(added).encode())
        if spoilt := [path[1:] for path, file in copy.files.items() if files.get(path) != file and file.content]:
            self.machine.check("tar", "-x", "-f", "-", "-C", "/", *spoilt, stdin=copy.archive)


class Copy(NamedTuple):
    files: Files
    folders: set[str]
    archive: bytes
