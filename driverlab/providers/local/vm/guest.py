"""The system that a virtual machine boots: Debian with Kubernetes' programs, as a kernel, an initrd and a disk."""

import os
import shutil
import stat
import subprocess
from collections.abc import Iterable
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.files import tail
from driverlab.progress import working
from driverlab.providers.local import processes, storage
from driverlab.providers.local.vm import units
from driverlab.toolchain import bootstrap, releases, services, store, system
from driverlab.toolchain.kubernetes import Kubernetes

KERNEL, INITRD, DISK = "vmlinuz", "initrd.img", "root.img"
PACKAGES = (
    *["linux-image-amd64", "initramfs-tools", "zstd", "systemd", "systemd-sysv", "dbus", "udev", "kmod"],
    *["openssh-server", "chrony", "iproute2", "nftables", "netbase", "crun", "mount", "procps", "fdisk"],
    # What each of the capabilities stands for on a node.
    *["e2fsprogs", "xfsprogs", "btrfs-progs", "fuse3", "nfs-common", "cifs-utils", "open-iscsi", "nvme-cli"],
    *["lvm2", "thin-provisioning-tools", "cryptsetup-bin"],
)
_NO_SUCH_HARDWARE = ("sound", "drivers/gpu", "drivers/media", "drivers/iio", "drivers/net/wireless")
_OPTIONS = (
    *[f"--dpkgopt=path-exclude=/usr/lib/modules/*/kernel/{part}/*" for part in _NO_SUCH_HARDWARE],
    '--setup-hook=mkdir -p "$1/etc/initramfs-tools/conf.d" "$1/usr/share/initramfs-tools/modules.d"',
    '--setup-hook=echo MODULES=list >"$1/etc/initramfs-tools/conf.d/driverlab"',
    '--setup-hook=printf "virtio_blk\\next4\\n" >"$1/usr/share/initramfs-tools/modules.d/driverlab"',
    '--customize-hook=rm "$1"/etc/ssh/ssh_host_*',
)


def image(kubernetes: Kubernetes, packages: Iterable[str]) -> Path:
    """Return the directory of the three files."""
    root = bootstrap.archive("guest-root", [*PACKAGES, *packages], _OPTIONS)
    containerd = system.provide(system.CONTAINERD)
    programs = [
        *map(kubernetes.server, ("kubelet", "kube-proxy")),
        *map(services.program, services.CNI_PLUGINS),
        *(containerd / "bin" / name for name in system.CONTAINERD.programs),
    ]
    files = units.common_files()

    def build(folder: Path) -> None:
        tree = folder / "tree"
        tree.mkdir()
        with working("Making the nodes' system disk"):
            subprocess.run(["tar", "-x", "--numeric-owner", "-f", root, "-C", tree], check=True)
            for program in programs:
                (tree / "usr/bin" / program.name).unlink(missing_ok=True)
                shutil.copy(program, tree / "usr/bin" / program.name)
            _furnish(tree, files)
            kernel = next(tree.glob("boot/vmlinuz-*"))
            shutil.move(_make_initrd(tree, kernel.name.removeprefix("vmlinuz-")), folder / INITRD)
            shutil.move(kernel, folder / KERNEL)
            taken = sum(path.lstat().st_blocks * 512 for path in tree.rglob("*"))
            storage.make_filesystem(folder / DISK, (taken + (256 << 20)) >> 20 << 20, "resize_inode", content=tree)
            shutil.rmtree(tree)

    recipe = [root.parent.name, list(map(releases.identity, programs)), files, units.LINKS]
    return store.entry(f"guest-{kubernetes.minor}", recipe, build)


def _make_initrd(tree: Path, version: str) -> Path:
    """It only has to mount one plain disk. With udev and the storage stack in it, a boot would do their work twice."""
    tools = tree / "usr/share/initramfs-tools"
    for path in (*tools.glob("hooks/*"), *tools.glob("scripts/*/*")):
        if path.name not in ("klibc-utils", "kmod"):
            path.unlink()
    argv = ["chroot", str(tree), "mkinitramfs", "-o", f"/tmp/{INITRD}", version]
    done = subprocess.run(argv, env=processes.ENVIRONMENT, capture_output=True, text=True)
    if done.returncode:
        raise EnvironmentFailure(f"Cannot make the nodes' initrd: {tail(done.stderr, 4)}")
    return tree / "tmp" / INITRD


def _furnish(tree: Path, files: dict[str, str]) -> None:
    (tree / "dev").mkdir(exist_ok=True)
    os.mknod(tree / "dev/console", stat.S_IFCHR | 0o600, os.makedev(5, 1))
    for name in (*files, *units.LINKS):
        (tree / name).parent.mkdir(parents=True, exist_ok=True)
        # Were it an absolute link, a write would reach the host's own file.
        (tree / name).unlink(missing_ok=True)
    for name, text in files.items():
        (tree / name).write_text(text)
    for name, target in units.LINKS.items():
        (tree / name).symlink_to(target)
