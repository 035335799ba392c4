"""Runs driverlab on kind: with this machine's Docker engine, or else a private one in namespaces of its own."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.interrupts import unwind_on_termination
from driverlab.providers.kind import engine
from driverlab.providers.local import cgroups, processes
from driverlab.providers.local.inside import kernel
from driverlab.providers.spec import EnvironmentSpec
from driverlab.toolchain import conda, debian, kcp, kind, store, system
from driverlab.waiting import poll
from tests.kind import nodeimage

KUBERNETES = EnvironmentSpec().k8s
TOOLS = [
    system.Tool("docker.io", ("dockerd", "docker", "docker-proxy")),
    system.Tool("runc", ("runc",)),
    # The one that the distribution has for its Docker.
    system.Tool("containerd", system.CONTAINERD.programs),
]


def run(command, *flags):
    """`command` is e2e's flags, or after `--` any command, which finds the node image in NODE_IMAGE."""
    if command[:1] == ["--"]:
        return subprocess.call(command[1:])
    return subprocess.call([sys.executable, "-m", "driverlab", "e2e", "--provider=kind", *flags, *command])


def iptables():
    return store.entry(
        "test-iptables", os.confstr("CS_GNU_LIBC_VERSION"), lambda folder: debian.unpack("iptables", folder)
    )


def present_already(folder, names):
    target = Path("/", Path(folder).relative_to(iptables()))
    return [name for name in names if not Path(folder, name).is_dir() and os.path.lexists(target / name)]


def inside(hierarchies, command):
    kernel.mount("", "/", flags=kernel.RECURSIVE | kernel.PRIVATE)
    kernel.mount("proc", "/proc", "proc")
    kernel.mount("tmpfs", "/run", "tmpfs")
    # dockerd and kind expect to write beneath these.
    for folder in ("/etc", "/usr"):
        upper, work = Path(f"/run/overlay{folder}/upper"), Path(f"/run/overlay{folder}/work")
        upper.mkdir(parents=True)
        work.mkdir()
        kernel.mount("overlay", folder, "overlay", options=f"lowerdir={folder},upperdir={upper},workdir={work}")
    # The engine's own DNS, by which nodes find each other, is reached through iptables rules.
    shutil.copytree(iptables() / "usr", "/usr", symlinks=True, dirs_exist_ok=True, ignore=present_already)
    for name in ("iptables", "ip6tables"):
        if not shutil.which(name):
            Path("/usr/sbin", name).symlink_to("xtables-nft-multi")
    os.makedirs("/lib/modules", exist_ok=True)
    Path("/etc/resolv.conf").unlink(missing_ok=True)
    Path("/etc/resolv.conf").write_text("nameserver 127.0.0.1\n")
    os.chdir(os.getcwd())
    kernel.mount("sysfs", "/sys", "sysfs")
    kernel.mount_cgroups("/sys/fs/cgroup", hierarchies)
    subprocess.run([*processes.ip_command(), "link", "set", "lo", "up"], check=True)

    Path("/run/containerd.toml").write_text(
        'version = 2\nroot = "/run/images"\n'
        'disabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\n'
    )
    settings = {
        "data-root": "/run/engine",
        "containerd": "/run/containerd/containerd.sock",
        "storage-driver": "overlay2",
        "iptables": False,
        "bridge": "none",
        "oom-score-adjust": 0,
        "default-runtime": "lenient",
        # Or the engine would give containers a public resolver.
        "dns": ["127.0.0.1"],
        "runtimes": {"lenient": {"path": str(nodeimage.FILES / "runc-without-sys-resource")}},
    }
    Path("/run/daemon.json").write_text(json.dumps(settings))
    with open("/run/engine.log", "w") as log:
        for argv in (["containerd", "--config=/run/containerd.toml"], ["dockerd", "--config-file=/run/daemon.json"]):
            subprocess.Popen(argv, stdout=log, stderr=log)
    poll(
        lambda: not engine.examine()[0].fatal,
        60,
        lambda: EnvironmentFailure(Path("/run/engine.log").read_text()[-3000:]),
    )
    os.environ["NODE_IMAGE"] = nodeimage.load(KUBERNETES)
    return run(command, f"--node-image={os.environ['NODE_IMAGE']}")


def with_private_engine(command):
    from driverlab.images.python import python_image

    # There is no network inside, so all that a run needs is fetched first.
    folders = [system.provide(tool) for tool in TOOLS]
    nodeimage.overlay(KUBERNETES)
    python_image(conda.host_architecture())
    (
        kind.kind_program(KUBERNETES),
        kcp.lack(conda.host_architecture()),
        conda.helm("4"),
        iptables(),
        conda.bundle("e2fsprogs"),
        conda.bundle("traefik"),
        processes.ip_command(),
    )
    path = [*(str(folder / "bin") for folder in folders), str(Path(sys.executable).parent), *os.get_exec_path()]
    variables = {key: value for key, value in os.environ.items() if not key.startswith("DOCKER_")}
    variables |= {"PATH": os.pathsep.join(path), "DRIVERLAB_HOME": "/run/driverlab", "DOCKER_CONFIG": "/run/client"}

    layout = cgroups.layout()
    owned = [cgroups.make(parent / f"driverlab-engine-{os.getpid()}") for parent in layout.own]
    join = 'for cgroup; do [ "$cgroup" = -- ] && break; echo $$ >"$cgroup/cgroup.procs"; shift; done; shift; exec "$@"'
    namespaces = ["unshare", "--net", "--mount", "--pid", "--cgroup", "--fork", "--kill-child"]
    first = [
        "sh",
        "-c",
        '"$@" & wait $!',
        "sh",
        sys.executable,
        "-m",
        "tests.kind",
        "--inside",
        json.dumps(layout.hierarchies),
    ]
    process = subprocess.Popen(["sh", "-c", join, "sh", *owned, "--", *namespaces, *first, *command], env=variables)
    try:
        return process.wait()
    finally:
        process.kill()
        process.wait()
        for cgroup in owned:
            cgroups.thaw(cgroup)
        for cgroup in owned:
            cgroups.remove(cgroup)


def main(arguments):
    unwind_on_termination()
    if arguments[:1] == ["--inside"]:
        return inside(json.loads(arguments[1]), arguments[2:])
    if not engine.examine()[0].fatal:
        return run(arguments)
    if os.geteuid() != 0:
        return "No Docker engine answers, and a private one needs root. Start Docker, or run this as root."
    return with_private_engine(arguments)


sys.exit(main(sys.argv[1:]))
