"""Probing a directory's files, in a pod or on a node."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from driverlab.kube import Output
from driverlab.scenario.checks.probes import Probe, StaleMount, observed, sampled
from driverlab.scenario.cluster.mounts import parse_mounts
from driverlab.scenario.cluster.tar_files import Files, visible_and_orphaned

Run = Callable[[Sequence[str]], Output]
# statfs always reaches the filesystem, where the kernel may answer stat from its cache.
READABLE = 'stat -f "$0" >/dev/null && { ls "$0" >/dev/null || [ ! -r "$0" ]; }'


def files_probe(run: Run, folder: str, description: str, command: Sequence[str], every: float = 0.1) -> Probe[Files]:
    argv, hidden = ("tar", "-c", "-f", "-", "-C", folder, "."), list[str]()

    def read() -> Files:
        output = run(argv)
        if output.status:
            _raise_if_stale(run, folder)
        files, orphaned = visible_and_orphaned(observed(argv, output).stdout)
        hidden[:] = [] if files else orphaned
        return files

    def doubt() -> str | None:
        return f"it shows no file, but {hidden[0]} is still there, hidden as `..data` is" if hidden else None

    return replace(sampled(description, read, every=every, command=command), doubt=doubt)


def _raise_if_stale(run: Run, folder: str) -> None:
    table = run(("cat", "/proc/self/mountinfo"))
    paths = [] if table.status else [mount["path"] for mount in parse_mounts(table.text)]
    around = max((path for path in paths if f"{folder}/".startswith(f"{path}/")), key=len, default=None)
    if around and (output := run(("sh", "-c", READABLE, around))).status == 1:
        # One that has been unmounted meanwhile is gone, not stale.
        again = run(("cat", "/proc/self/mountinfo"))
        if not again.status and around in [mount["path"] for mount in parse_mounts(again.text)]:
            raise StaleMount(f"{around} is mounted, but cannot be read: {output.complaint}")
