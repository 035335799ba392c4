"""What a Linux machine has to spare for environments: cores, memory and inotify instances."""

import os
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from driverlab.providers.protocol import Finding
from driverlab.providers.spec import EnvironmentSpec, NodeSpec

GIB = 1 << 30
MOST_ENVIRONMENTS = 6
# Counted in running environments. A node's are its kubelet's, kube-proxy's and containerd's, and some for its pods.
INOTIFY_PER_SERVER, INOTIFY_PER_NODE = 11, 12
# With the pods of a scenario.
MEMORY_PER_SERVER, MEMORY_PER_NODE, MEMORY_PER_VM = 2 * GIB, GIB // 2, GIB * 3 // 2
LEAST_MEMORY = GIB


@dataclass(frozen=True)
class Resources:
    cores: int
    memory: int
    """In bytes: the machine's, or the limit of our cgroup."""
    inotify: int
    """The instances that this user may still open."""

    def environments(self, spec: EnvironmentSpec) -> int:
        """Return how many to use at once. Scenarios mostly wait, so that is one more than there are cores."""
        return min(self.cores + 1, self.room(spec), MOST_ENVIRONMENTS)

    def room(self, spec: EnvironmentSpec) -> int:
        """Return how many fit at once."""
        servers, nodes = _size(spec)
        memory = servers * MEMORY_PER_SERVER + nodes * (MEMORY_PER_VM if spec.machine == "vm" else MEMORY_PER_NODE)
        return min(self.memory // memory, self.inotify // inotify_needed(spec))

    def findings(self) -> list[Finding]:
        needed = inotify_needed(EnvironmentSpec())
        inotify = Finding("inotify", f"{self.inotify} instances are free; an environment takes about {needed}")
        if self.inotify < needed * min(self.cores + 1, MOST_ENVIRONMENTS):
            remedy = "Run: sudo sysctl fs.inotify.max_user_instances=1024"
            fatal = self.inotify < inotify_needed(EnvironmentSpec(nodes=[NodeSpec()]))
            inotify = Finding(inotify.subject, inotify.seen, remedy, fatal=fatal)
        memory = Finding("memory", f"{self.memory / GIB:.1f} GiB")
        if self.memory < LEAST_MEMORY:
            memory = Finding("memory", f"there is only {memory.seen} of memory", "Give it 3 GiB or more.", fatal=True)
        return [memory, inotify]


def inotify_needed(spec: EnvironmentSpec) -> int:
    servers, nodes = _size(spec)
    return servers * INOTIFY_PER_SERVER + nodes * INOTIFY_PER_NODE


def measure() -> Resources:
    allowed = int(Path("/proc/sys/fs/inotify/max_user_instances").read_text())
    return Resources(len(os.sched_getaffinity(0)), _memory(), max(allowed - _inotify_in_use(), 0))


def _size(spec: EnvironmentSpec) -> tuple[int, int]:
    return len(spec.servers) + spec.has_kcp, len(spec.clusters) * len(spec.nodes)


def _memory() -> int:
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for line in Path("/proc/self/cgroup").read_text().splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers in ("", "memory"):
            for cgroup in (Path(path), *Path(path).parents):
                name = "memory.limit_in_bytes" if controllers else "memory.max"
                with suppress(OSError, ValueError):
                    limits.append(int(Path(f"/sys/fs/cgroup/{controllers}/{cgroup}/{name}").read_text()))
    return min(limits)


def _inotify_in_use() -> int:
    count = 0
    for process in os.scandir("/proc"):
        with suppress(OSError):
            if process.name.isdecimal() and process.stat().st_uid == os.geteuid():
                for descriptor in os.scandir(f"{process.path}/fd"):
                    count += os.readlink(descriptor.path) == "anon_inode:inotify"
    return count
