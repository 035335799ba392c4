"""What the `local` provider needs of the machine."""

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

from driverlab.providers import filesystems, resources
from driverlab.providers.local import cgroups
from driverlab.providers.protocol import Finding
from driverlab.toolchain import system
from driverlab.toolchain.distributions import install_remedy

ID_RANGE = 65536
OLDEST_LINUX = (5, 13)


def rootless() -> bool:
    return os.geteuid() != 0


def id_maps() -> list[list[str]]:
    """Return the commands, less the process id, that make us root of a user namespace."""
    commands = []
    for kind, own in (("uid", os.geteuid()), ("gid", os.getegid())):
        ranges = [0, own, 1, 1, _subordinate_start(kind), ID_RANGE]
        commands.append([str(shutil.which(f"new{kind}map")), *map(str, ranges)])
    return commands


def devices() -> list[str]:
    """Return the optional devices that nodes get."""
    wanted = ("fuse",) if rootless() else ("fuse", "loop-control")
    return [name for name in wanted if os.access(f"/dev/{name}", os.R_OK | os.W_OK)]


def why_no_disks() -> str | None:
    """Say why nodes get a tmpfs in place of disks, with the remedy."""
    if rootless():
        return "disks and loop devices need root; run driverlab as root"
    if "loop-control" not in devices():
        return "this machine has no loop devices; run: sudo modprobe loop"
    return filesystems.lack("ext4")


def device_remedy(path: str, module: str) -> str:
    return f"sudo chmod a+rw {path}" if os.path.exists(path) else f"sudo modprobe {module}"


def fuse_remedy() -> str:
    return device_remedy("/dev/fuse", "fuse")


def examine() -> list[Finding]:
    if sys.platform != "linux":
        return [Finding("system", f"this is {platform.system()}, not Linux", "Use --provider kind.", fatal=True)]
    findings = [Finding("system", f"Linux {platform.release()} on {platform.machine()}")]
    for program, package in (("nsenter", "util-linux"), ("unshare", "util-linux"), ("ldd", "libc-bin")):
        if not shutil.which(program):
            return [*findings, Finding(program, f"{program} is not on PATH", f"Install {package}.", fatal=True)]
    if platform.libc_ver()[0] != "glibc":
        findings.append(Finding("C library", "Kubernetes' binaries need glibc", "Use --provider kind.", fatal=True))
    if tuple(map(int, re.findall(r"\d+", platform.release())[:2])) < OLDEST_LINUX:
        seen = f"kube-proxy's nftables mode needs Linux {OLDEST_LINUX[0]}.{OLDEST_LINUX[1]}"
        findings.append(Finding("kernel", seen, "Use --provider kind.", fatal=True))
    for tool in system.TOOLS:
        if not system.can_be_had(tool):
            findings.append(Finding(tool.package, f"{tool.package} is missing", install_remedy(tool.package), True))
    return [*findings, _privileges(), *resources.measure().findings(), _cgroups(), _disks(), *_device_findings()]


def _privileges() -> Finding:
    def lack(seen: str, remedy: str) -> Finding:
        return Finding("namespaces", seen, remedy, fatal=True)

    if rootless():
        if not (shutil.which("newuidmap") and shutil.which("newgidmap")):
            return lack("newuidmap is not installed", install_remedy("uidmap"))
        if _subordinate_start("uid") is None or _subordinate_start("gid") is None:
            return lack(
                f"you have no range of {ID_RANGE} subordinate ids",
                f"Run: sudo usermod --add-subuids 1000000-1065535 --add-subgids 1000000-1065535 {_user()}",
            )
    probe = ["unshare", *(["--map-root-user"] * rootless()), "--net", "--pid", "--fork", "--mount-proc", "true"]
    done = subprocess.run(probe, capture_output=True, text=True)
    if not done.returncode:
        return Finding("namespaces", "as an ordinary user, in a user namespace" if rootless() else "as root")
    restriction = Path("/proc/sys/kernel/apparmor_restrict_unprivileged_userns")
    if not rootless():
        remedy = "In a container, run it with --privileged."
    elif restriction.exists() and restriction.read_text().strip() == "1":
        remedy = "Run driverlab as root, or: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0"
    else:
        remedy = "Run driverlab as root, or: sudo sysctl user.max_user_namespaces=15000"
    return lack(f"namespaces are refused ({done.stderr.strip()})", remedy)


def _cgroups() -> Finding:
    layout = cgroups.layout()
    version = "v1" if layout.hierarchies else "v2"
    if layout.limits:
        return Finding("cgroups", f"{version}; pods' resource limits are enforced")
    seen = f"{version}; pods' resource limits are not enforced"
    seen += "" if layout.own else ", and a hostPID container's children outlive it"
    delegating = f"Run driverlab under: systemd-run {'--user ' if rootless() else ''}--scope -p Delegate=yes"
    return Finding("cgroups", seen, delegating if layout.unified else "Run driverlab as root.")


def _disks() -> Finding:
    if missing := why_no_disks():
        cause, _, remedy = missing.partition("; ")
        return Finding("nodes' disks", f"in memory, with no power cuts: {cause}", f"{remedy[0].upper()}{remedy[1:]}")
    kinds = [kind for kind in filesystems.KINDS if not filesystems.lack(kind)]
    return Finding("nodes' disks", f"sparse files; the kernel has {', '.join(kinds)}")


def _device_findings() -> list[Finding]:
    wanted = {"loop-control": "Run driverlab as root, after: modprobe loop", "fuse": f"Run: {fuse_remedy()}"}
    return [
        Finding(name, "usable") if name in devices() else Finding(name, "not usable, so some scenarios skip", remedy)
        for name, remedy in wanted.items()
    ]


def _user() -> str:
    import pwd

    try:
        return pwd.getpwuid(os.geteuid()).pw_name
    except KeyError:
        return str(os.geteuid())


def _subordinate_start(kind: str) -> int | None:
    path = Path(f"/etc/sub{kind}")
    for line in path.read_text().splitlines() if path.exists() else []:
        owner, start, count = [*line.strip().split(":"), "", ""][:3]
        if owner in (_user(), str(os.geteuid())) and start.isdecimal() and count.isdecimal() and int(count) >= ID_RANGE:
            return int(start)
    return None
