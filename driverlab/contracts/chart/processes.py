"""Whether the processes of a container still have work ahead of them, by what each is waiting for."""

import math
import posixpath
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from driverlab.providers.protocol import Machine

# Each container mounts its termination log from a directory that is named after its pod and itself.
MEMBERS = r"""
uname -m
cat /proc/uptime
grep -HoE "/pods/($0)/containers/[^/]+" /proc/[0-9]*/mountinfo 2>/dev/null
grep -H ^PPid: /proc/[0-9]*/status 2>/dev/null
exit 0
"""
DETAILS = r"""
for pid in "$@"; do
  cd "/proc/$pid" || continue
  echo "process $pid $(tr '\0\n' '  ' <cmdline)"
  ls -l fd | sed -n 's/.*socket:\[\(.*\)\]/socket \1/p'
  sed 's/^/tcp /' net/tcp net/tcp6
  for task in task/*; do
    read -r _ _ state _ <<END
$(sed 's/(.*)/-/' "$task/stat")
END
    read -r call <"$task/syscall" || call=unknown
    printf 'thread %s %s' "$state" "$call"
    set -- $call
    # A time limit is a structure in the process's memory, to which one of these arguments points.
    for address in "$2" "$4" "$5" "$6"; do
      case $address in 0x?????*) printf ' |%s' "$(dd if=mem bs=1 skip=$((address)) count=8 | od -An -td4)" ;;
      *) printf ' |' ;; esac
    done
    echo
  done
done 2>/dev/null
exit 0
"""
POINTERS = (0, 2, 3, 4)
"""The arguments that DETAILS follows."""
CALLS: dict[str, dict[str, tuple[int, ...]]] = {
    # read, pause, accept, wait4, sigsuspend and their like, which have no time limit.
    "event": {"x86_64": (0, 34, 43, 61, 130, 247, 288), "aarch64": (63, 95, 133, 202, 242, 260)},
    "poll": {"x86_64": (7,)},
    "ppoll": {"x86_64": (271,), "aarch64": (73,)},
    "epoll": {"x86_64": (232, 281), "aarch64": (22,)},
    "select": {"x86_64": (23, 270), "aarch64": (72,)},
    "futex": {"x86_64": (202,), "aarch64": (98,)},
    "nanosleep": {"x86_64": (35,), "aarch64": (101,)},
    "clock_nanosleep": {"x86_64": (230,), "aarch64": (115,)},
    "sigtimedwait": {"x86_64": (128,), "aarch64": (137,)},
    "restart": {"x86_64": (219,), "aarch64": (128,)},
}
"""The numbers of the system calls that wait."""
IN_SECONDS = {"nanosleep": 0, "clock_nanosleep": 2, "ppoll": 2, "sigtimedwait": 2, "futex": 3, "select": 4}
IN_MILLISECONDS = {"poll": 2, "epoll": 3}
"""Which argument of each call is its time limit."""
FUTEX_WAIT_BITSET, FUTEX_CLOCK_REALTIME, TIMER_ABSTIME = 9, 256, 1
CONNECTING_OR_CONNECTED = ("01", "02")


@dataclass(frozen=True)
class Thread:
    state: str
    wakes_in: float
    """The seconds after which it goes on by itself. It is 0 if that is not known."""


@dataclass
class Process:
    command: str
    threads: list[Thread] = field(default_factory=list)
    is_connected: bool = False

    @property
    def is_busy(self) -> bool:
        return any(thread.state in "RD" for thread in self.threads)

    def is_idle_for(self, seconds: float) -> bool:
        """Say whether nothing but an event from outside can make it go on within that time."""
        program, *arguments = self.command.split() or [""]
        # This common way to idle looks at its file every second.
        if posixpath.basename(program) == "tail" and arguments[-1:] == ["/dev/null"]:
            return True
        living = [thread for thread in self.threads if thread.state != "Z"]
        return not self.is_connected and all(thread.wakes_in > seconds for thread in living)


def of_pods(machine: Machine, uids: Collection[str]) -> dict[tuple[str, str], list[Process]]:
    """Return the processes of each running container, by its pod's UID and its name."""
    if not uids:
        return {}
    architecture, uptime, *lines = machine.check("sh", "-c", MEMBERS, "|".join(uids)).splitlines()
    owners = members(lines)
    found = defaultdict(list)
    for pid, process in examine(machine, list(owners), architecture, float(uptime.split()[0])).items():
        found[owners[pid]].append(process)
    return found


def members(lines: Sequence[str]) -> dict[str, tuple[str, str]]:
    """Return each process's container. One that has entered the node's namespaces belongs to its parent's."""
    owners, parents = {}, {}
    for line in lines:
        match line.replace(":", "/").split("/"):
            case ["", "proc", pid, "mountinfo", "", "pods", uid, "containers", name]:
                owners[pid] = uid, name
            case ["", "proc", pid, "status", "PPid", parent]:
                parents[pid] = parent.strip()
    while heirs := {pid: owners[parent] for pid, parent in parents.items() if parent in owners and pid not in owners}:
        owners |= heirs
    return owners


def examine(machine: Machine, pids: Sequence[str], architecture: str, uptime: float) -> dict[str, Process]:
    found: dict[str, Process] = {}
    process, sockets = Process(""), set[str]()
    for line in machine.check("sh", "-c", DETAILS, "sh", *pids).splitlines():
        match line.split():
            case ["process", pid, *command]:
                process, sockets = found.setdefault(pid, Process(" ".join(command))), set()
            case ["socket", inode]:
                sockets.add(inode)
            case ["tcp", _, _, _, state, _, _, _, _, _, inode, *_] if inode in sockets:
                process.is_connected |= state in CONNECTING_OR_CONNECTED
            case ["thread", state, *_]:
                call, *pointed_at = line.split("|")
                seconds = {
                    at: int(text.split()[0]) for at, text in zip(POINTERS, pointed_at, strict=False) if text.strip()
                }
                process.threads.append(Thread(state, _wakes_in(call.split()[2:], seconds, architecture, uptime)))
    return found


def _wakes_in(call: Sequence[str], seconds: dict[int, int], architecture: str, uptime: float) -> float:
    """`call` is a line of /proc/PID/syscall, and `seconds` is the number that each of its arguments points to."""
    if not (call and call[0].isdigit()):
        return 0
    name = next((name for name, numbers in CALLS.items() if int(call[0]) in numbers.get(architecture, ())), "")
    arguments = [int(word, 16) for word in call[1:]]
    # A sleep that a tracer has interrupted goes on as another call. Only a sleep's first argument is a clock's id.
    if name == "restart" and arguments[0] in (0, 1):
        name = "clock_nanosleep"
    if name in IN_MILLISECONDS:
        limit = arguments[IN_MILLISECONDS[name]] & 0xFFFFFFFF
        return math.inf if limit >> 31 else limit / 1000
    if name not in IN_SECONDS:
        return math.inf if name == "event" else 0
    if not arguments[IN_SECONDS[name]]:
        return math.inf
    limit = seconds.get(IN_SECONDS[name], 0) & 0xFFFFFFFF
    if name == "clock_nanosleep" and arguments[1] & TIMER_ABSTIME:
        return limit - (uptime if arguments[0] else time.time())
    if name == "futex" and arguments[1] & 0x7F == FUTEX_WAIT_BITSET:
        return limit - (time.time() if arguments[1] & FUTEX_CLOCK_REALTIME else uptime)
    return limit
