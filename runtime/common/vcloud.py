"""Names from the VMware Cloud Director API, version 36.0."""

VERSION = "36.0"
NAMESPACE = "http://www.vmware.com/vcloud/v1.5"
TOKEN_HEADER = "X-Vmware-Vcloud-Access-Token"


def media(name: str) -> str:
    return f"application/vnd.vmware.vcloud.{name}+xml"


def device_link(disk_uuid: str) -> str:
    """The name, under /dev, that udev gives a SCSI disk with this hardware id."""
    return f"disk/by-id/scsi-3{disk_uuid.replace('-', '').lower()}"
