"""What driverlab adds to a guest's Debian: systemd units, and the settings of its services."""

import shlex
from collections.abc import Mapping, Sequence

from driverlab.providers import tuning
from driverlab.providers.local import addresses
from driverlab.providers.local.inside import control
from driverlab.providers.local.nodefiles import LOGS
from driverlab.providers.protocol import BALLAST, DISK_LINK, SHARED_FOLDER

DEATHS = "deaths"
"""The file, beside the programs' logs, with a line for each time that one of them has ended unasked."""
IMAGES = "/var/lib/containerd"
_UNITS, _OWN_FILES = "etc/systemd/system", "/run/driverlab"
_OVER_9P = "-t 9p -o trans=virtio,version=9p2000.L,msize=512000"
# Some would wake in the middle of a scenario or call out. The others only cost time at each boot.
_MASKED = (
    *["apt-daily.timer", "apt-daily-upgrade.timer", "dpkg-db-backup.timer", "e2scrub_all.timer", "fstrim.timer"],
    *["xfs_scrub_all.timer", "e2scrub_reap.service", "systemd-tmpfiles-clean.timer", "getty.target"],
    *["ldconfig.service", "systemd-hwdb-update.service", "systemd-journal-catalog-update.service"],
    *["systemd-sysusers.service", "systemd-firstboot.service", "sshd-keygen.service", "systemd-logind.service"],
    *["systemd-binfmt.service", "systemd-pstore.service", "modprobe@drm.service", "modprobe@efi_pstore.service"],
    *["nvmf-autoconnect.service", "nvmefc-boot-connections.service", "nfs-blkmap.service", "uuidd.socket"],
    *["sys-kernel-debug.mount", "sys-kernel-tracing.mount", "dev-hugepages.mount", "systemd-random-seed.service"],
    *["systemd-udev-load-credentials.service", "systemd-update-done.service", "systemd-journal-flush.service"],
    *["blk-availability.service", "rpc-statd-notify.service", "systemd-user-sessions.service"],
)
_GENERATORS = (
    "debug",
    "getty",
    "gpt-auto",
    "hibernate-resume",
    "rc-local",
    "run",
    "ssh",
    "system-update",
    "sysv",
    "tpm2",
)
# At each switch of process QEMU forgets where its translated code is. Containers inherit both settings.
_FEWER_SWITCHES = {"TimerSlackNSec": "4ms", "CPUSchedulingPolicy": "batch"}
LINKS = {
    **{f"{_UNITS}/{name}": "/dev/null" for name in _MASKED},
    **{f"etc/systemd/system-generators/systemd-{name}-generator": "/dev/null" for name in _GENERATORS},
    f"{_UNITS}/sysinit.target.wants/driverlab.service": "../driverlab.service",
    "opt/cni/bin": "/usr/bin",
}


def common_files() -> dict[str, str]:
    """Return the files that are the same on every node."""
    boot = f"mount {_OVER_9P} --mkdir files {_OWN_FILES} && cp -RP --remove-destination {_OWN_FILES}/. /"
    return {
        f"{_UNITS}/driverlab.service": _unit(
            Unit={
                "DefaultDependencies": "no",
                "After": "systemd-remount-fs.service",
                "Before": "sysinit.target",
                "FailureAction": "poweroff-immediate",
            },
            Service={
                "Type": "oneshot",
                "RemainAfterExit": "yes",
                "ExecStart": f"/bin/sh -ec 'modprobe 9pnet_virtio; {boot}; umount {_OWN_FILES}; . /etc/driverlab-boot'",
                "StandardOutput": "journal+console",
            },
        ),
        "etc/udev/rules.d/70-driverlab.rules": (
            'KERNEL=="sd*", ENV{DEVTYPE}=="disk", ENV{ID_SERIAL_SHORT}=="?*", '
            f'SYMLINK+="{DISK_LINK.removeprefix("/dev/")}$env{{ID_SERIAL_SHORT}}"\n'
        ),
        # Times that are taken in pods are compared with the host's. No other server is asked.
        "etc/chrony/chrony.conf": f"server {addresses.GATEWAY} iburst minpoll 1 maxpoll 4\nmakestep 0.05 -1\n",
        "etc/ssh/sshd_config": (
            "HostKey /etc/ssh/host.key\nAuthenticationMethods publickey\nAuthorizedKeysFile /etc/ssh/authorized_keys\n"
            "MaxSessions 200\nPrintMotd no\nPrintLastLog no\nLogLevel ERROR\nStrictModes no\n"
        ),
    }


def own_files(
    name: str, network: Sequence[str], commands: Mapping[str, Sequence[str]], *, emulated: bool
) -> dict[str, str]:
    """Return one node's files. `network` are commands of `ip`."""
    boot = [
        # No node could boot on a full disk.
        f"rm -f {BALLAST}",
        # LVM loads its targets with modprobe, which in a driver's container has no modules to load.
        "modprobe -a virtio_net overlay dm_snapshot dm_thin_pool",
        "ip -batch /etc/driverlab-network",
        "echo 1 >/proc/sys/net/ipv4/ip_forward",
        "/usr/lib/systemd/systemd-growfs /",
        f"mount -t ext4 -o noinit_itable --mkdir /dev/vdb {IMAGES}",
        # CNI's cache is written without an fsync, and no pod could start again once a power cut had emptied it.
        "mount -t tmpfs --mkdir tmpfs /var/lib/cni",
        f"mount {_OVER_9P} --mkdir logs {LOGS}",
        f"mount {_OVER_9P} --mkdir shared {SHARED_FOLDER}",
    ]
    return {
        "/etc/driverlab-boot": "\n".join([*boot, ""]),
        "/etc/driverlab-network": "\n".join([*network, ""]),
        "/etc/iscsi/initiatorname.iscsi": f"InitiatorName=iqn.2026-01.invalid.driverlab:{name}\n",
        **{f"/{_UNITS}/{program}.service": _service(program, argv, emulated) for program, argv in commands.items()},
    }


def stop_mark(program: str) -> str:
    """Return the file that says that a program's end was asked for."""
    return f"/run/{program}.stopped"


def _service(program: str, argv: Sequence[str], emulated: bool) -> str:
    note = f"echo $$(date +%%s.%%N) {program} $$EXIT_CODE $$EXIT_STATUS >>{LOGS}/{DEATHS}"
    return _unit(
        Unit={"StartLimitIntervalSec": "0"},
        Service={
            "ExecStart": shlex.join(argv),
            "ExecStopPost": f"/bin/sh -c 'rm {stop_mark(program)} 2>/dev/null || {note}'",
            "Environment": " ".join(f"{key}={value}" for key, value in tuning.GO_VARIABLES.items()),
            "StandardOutput": f"append:{LOGS}/{program}.log",
            "Restart": "always",
            "RestartSec": str(control.RESTART_SECONDS),
            "KillMode": "process",
            "KillSignal": "SIGKILL",
            "Delegate": "yes",
            "TasksMax": "infinity",
            "LimitNOFILE": "1048576",
            "OOMScoreAdjust": "-999",
            **(_FEWER_SWITCHES if emulated else {}),
        },
    )


def _unit(**sections: Mapping[str, str]) -> str:
    return "".join(
        f"[{title}]\n" + "".join(f"{key}={value}\n" for key, value in settings.items())
        for title, settings in sections.items()
    )
