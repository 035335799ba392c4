"""What a CSI driver asks of its nodes, as its host paths, its packages and its samples show."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence

from driverlab.kube import Object, pod_spec
from driverlab.providers.protocol import Capability

_HOST_PATHS = {
    Capability.ISCSI: r"/iscsi",
    Capability.DEVICE_MAPPER: r"/lvm\b|^/dev/mapper|/multipath",
    Capability.NVME: r"^/etc/nvme",
    Capability.CEPH: r"^/etc/ceph",
    Capability.UDEV: r"/run/udev",
    Capability.SYSTEMD: r"/run/(systemd|dbus)",
    Capability.FUSE: r"^/dev/fuse",
}
_PACKAGES = {
    "nfs-common": Capability.NFS,
    "cifs-utils": Capability.CIFS,
    "open-iscsi": Capability.ISCSI,
    "nvme-cli": Capability.NVME,
    "ceph-common": Capability.CEPH,
    "fuse3": Capability.FUSE,
    **dict.fromkeys(["lvm2", "dmsetup", "cryptsetup", "multipath-tools"], Capability.DEVICE_MAPPER),
}
_VOLUME_GROUP = r'"[^"]*(volgroup|volumegroup|vgname|vgpattern|device-class)": '
_SAMPLES = {
    Capability.NFS: r'"nfsvers=|fstype": "nfs',
    Capability.CIFS: r'"dir_mode=|"source": "//|fstype": "cifs',
    Capability.DEVICE_MAPPER: _VOLUME_GROUP,
}
_SERVERS = {
    Capability.NFS: (
        "an NFS server. Add `requires: [nfs-server]`, and point the sample at / of nfs.nfs-server.svc.cluster.local"
    ),
    Capability.CIFS: (
        "an SMB server. Add `requires: [smb-server]`, and point the sample at //smb.smb-server.svc.cluster.local/share,"
        " with the Secret smb-server/smb"
    ),
    Capability.ISCSI: "an iSCSI target, which driverlab does not have",
    Capability.CEPH: "a Ceph cluster, which driverlab does not have",
}


def signs(workloads: Iterable[Object], packages: Iterable[str], samples: Sequence[Object]) -> dict[Capability, str]:
    """Return each need, with one sign of it."""
    volumes = [volume for each in workloads for volume in (pod_spec(each) or {}).get("volumes") or []]
    paths = [str(volume["hostPath"].get("path")) for volume in volumes if volume.get("hostPath")]
    return {
        **{need: "its sample volume" for need, pattern in _SAMPLES.items() if _shows(samples, pattern)},
        **{_PACKAGES[name]: f"the package {name}" for name in packages if name in _PACKAGES},
        **{
            need: f"the host path {path}"
            for need, pattern in _HOST_PATHS.items()
            for path in paths
            if re.search(pattern, path)
        },
    }


def open_questions(needs: Iterable[Capability], driver: str, samples: Sequence[Object]) -> Iterator[str]:
    for need in needs:
        if need in _SERVERS:
            yield f"Its volumes may need {_SERVERS[need]}."
    if _shows(samples, _VOLUME_GROUP):
        yield (
            "Its volumes need a volume group on each node. Make it with"
            " `nodes: {spareDisks: [100Gi], prepare: 'vgcreate NAME $SPARE_DISKS'}`."
        )
    if "zfs" in driver or _shows(samples, r'fstype": "zfs'):
        yield "Its volumes need ZFS, which no node's kernel has."
    if re.search(r"\bs3\b", driver):
        yield "Its volumes need an S3 server. Add `requires: [s3-server]`, and use the Secret s3-server/s3."


def _shows(samples: Sequence[Object], pattern: str) -> bool:
    return bool(re.search(pattern, json.dumps(samples, default=str), re.IGNORECASE))
