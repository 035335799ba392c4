"""What the kubelet and a pod would do on the node, done from outside for a screened volume."""

import posixpath
from collections.abc import Sequence

from driverlab.contracts.csi import observe
from driverlab.contracts.csi.screening.requests import Requests
from driverlab.contracts.csi.volume import WRITE_BLOCK, WRITE_FILES
from driverlab.contracts.csi.volume_set import DIRECTORIES, VolumeSet
from driverlab.errors import EnvironmentFailure

READ = """
for path; do
  if [ -b "$path" ]; then
    line=$(dd if="$path" bs=4096 count=1 iflag=direct | tr -d '\\0')
    [ -z "$line" ] || echo "$(echo "$line" | md5sum | cut -c-32)  ./$0"
  else (cd "$path" && find -L . -name '..?*' -prune -o -type f -exec md5sum {} +) || echo "? unreadable"
  fi 2>/dev/null
  echo ---
done
"""
SIZE = 'if [ -b "$0" ]; then blockdev --getsize64 "$0"; else stat -f -c %b "$0"; fi'
FORCE_OFF = 'for path; do while umount -l "$path"; do :; done; rmdir "$path" || rm -f "$path"; done 2>/dev/null; :'
SECONDS = 10
Files = dict[str, str]
"""Each file's checksum, by its path in the volume."""


class ScreenedNode:
    def __init__(self, volumes: VolumeSet, name: str, mark: str) -> None:
        self._volumes, self._name, self._mark = volumes, name, mark
        self._machine = volumes.target.lab.cluster.node(name)
        self._roots = volumes.own_directories(name)

    def make_directories(self, volume: Requests) -> None:
        self._machine.check("mkdir", "-p", "-m750", *filter(None, [volume.staging, posixpath.dirname(volume.target)]))

    def force_off(self, volumes: Sequence[Requests]) -> None:
        """Unmount and remove their paths. Nothing that is in them is deleted."""
        paths = [path for each in volumes for path in (each.target, posixpath.dirname(each.target), each.staging)]
        self._machine.check("sh", "-c", FORCE_OFF, "sh", *filter(None, paths))

    def state_of(self, path: str) -> tuple[str, int]:
        """Return what is at a path, and how many mounts."""
        (state,) = observe.states_of(self._machine, [path])
        return state["kind"], len(state["mounts"])

    def write(self, volume: Requests, line: str, *, tree: bool) -> list[str] | None:
        """Return the words that the script printed, or None if the volume cannot be written."""
        script = WRITE_BLOCK if self._volumes.target.is_block else WRITE_FILES
        done = self._machine.run(["sh", "-c", script, line, "tree" if tree else "file", volume.target], timeout=SECONDS)
        return None if done.status else done.text.split()

    def read(self, paths: Sequence[str]) -> list[Files]:
        done = self._machine.run(["sh", "-c", READ, self._mark, *paths], timeout=SECONDS)
        if len(parts := done.text.split("---\n")[:-1]) != len(paths):
            raise EnvironmentFailure(f"The volumes cannot be read: {done.complaint}")
        return [{line[36:]: line[:32] for line in part.splitlines()} for part in parts]

    def size_of(self, volume: Requests) -> int:
        return int(self._machine.check("sh", "-c", SIZE, volume.target))

    def holdings(self, names: Sequence[str], *, in_backend: bool) -> dict[str, int]:
        """Count what a volume could leave behind. Directories count if they have one of these names."""
        directories = f"echo ---; {DIRECTORIES}" if self._roots else "echo ---"
        loops, _, found = self._machine.check("sh", "-c", observe.LOOPS + directories, "sh", *self._roots).partition(
            "---"
        )
        return {
            "mount": len(self._volumes.mount_points(self._name).now()),
            "loop device": sum(any(name in line for name in names) for line in loops.splitlines()),
            "directory": sum(path.rpartition("/")[2] in names for path in found.splitlines()),
            "object in the backend": len(self._volumes.backend.listing()) if in_backend else 0,
        }
