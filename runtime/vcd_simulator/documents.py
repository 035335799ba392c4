"""The XML documents of the API."""

from xml.etree.ElementTree import Element

from runtime.common.vcloud import VERSION, media
from runtime.vcd_simulator.accounts import ORG, VDC
from runtime.vcd_simulator.cloud import PROFILES, Cloud, Disk, Task

ORG_ID, VDC_ID, VAPP_ID = (f"00000000-0000-4000-8000-00000000000{n}" for n in (1, 2, 3))
# VMware's own client asks for the older one in its calls to /cloudapi.
VERSIONS = ("35.0", VERSION)
PAGE_SIZE = 128
OPERATIONS = {
    "create": "vdcCreateDisk",
    "delete": "vdcDeleteDisk",
    "attach": "vappAttachDisk",
    "detach": "vappDetachDisk",
}


def element(tag: str, *children: Element, text: str | None = None, **attributes: object) -> Element:
    made = Element(
        tag, {key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in attributes.items()}
    )
    made.extend(children)
    made.text = text
    return made


def error(status: int, code: str, message: str) -> Element:
    return element("Error", majorErrorCode=status, minorErrorCode=code, message=message)


class Documents:
    def __init__(self, cloud: Cloud, base: str) -> None:
        self.cloud, self.base = cloud, base

    def entity(self, tag: str, kind: str, path: str, *children: Element, **attributes: object) -> Element:
        return element(tag, *children, text=None, href=f"{self.base}/api/{path}", type=media(kind), **attributes)

    def link(self, rel: str, kind: str, path: str, **attributes: object) -> Element:
        return self.entity("Link", kind, path, rel=rel, **attributes)

    def versions(self) -> Element:
        login = element("LoginUrl", text=f"{self.base}/cloudapi/1.0.0/sessions")
        infos = (element("VersionInfo", element("Version", text=each), login, deprecated=False) for each in VERSIONS)
        return element("SupportedVersions", *infos)

    def session(self, user: str) -> Element:
        links = [self.link("down", "orgList", "org/"), self.link("down", "org", f"org/{ORG_ID}", name=ORG)]
        return self.entity("Session", "session", "session", *links, user=user, org=ORG)

    def org_list(self) -> Element:
        return self.entity("OrgList", "orgList", "org/", self.entity("Org", "org", f"org/{ORG_ID}", name=ORG))

    def org(self) -> Element:
        vdcs = self.link("down", "query.records", "query?type=orgVdc&format=records")
        return self.entity("Org", "org", f"org/{ORG_ID}", vdcs, name=ORG, id=f"urn:vcloud:org:{ORG_ID}")

    def records(self, kind: str, wanted: dict[str, str], vms: dict[str, str]) -> Element:
        found = [element("OrgVdcRecord", name=VDC, orgName=ORG, href=f"{self.base}/api/vdc/{VDC_ID}")]
        if kind == "vm":
            found = [element("VMRecord", name=name, href=f"{self.base}/api/vApp/vm-{id}") for name, id in vms.items()]
        found = [record for record in found if wanted.items() <= record.attrib.items()]
        paging = {"total": len(found), "page": 1, "pageSize": max(PAGE_SIZE, len(found))}
        return self.entity("QueryResultRecords", "query.records", "query", *found, **paging)

    def vdc(self, *, with_vapp: bool) -> Element:
        entities = [
            self.entity("ResourceEntity", "disk", f"disk/{d.id}", name=d.name) for d in self.cloud.disks.values()
        ]
        entities += [self.entity("ResourceEntity", "vApp", f"vApp/vapp-{VAPP_ID}", name="cluster")] * with_vapp
        children = [
            self.link("add", "diskCreateParams", f"vdc/{VDC_ID}/disk"),
            element("ResourceEntities", *entities),
            element("VdcStorageProfiles", *(self.profile("VdcStorageProfile", name) for name in PROFILES)),
        ]
        return self.entity("Vdc", "vdc", f"vdc/{VDC_ID}", *children, name=VDC, id=f"urn:vcloud:vdc:{VDC_ID}")

    def profile(self, tag: str, name: str) -> Element:
        return self.entity(tag, "vdcStorageProfile", f"vdcStorageProfile/{name}", name=name)

    def disk(self, disk: Disk) -> Element:
        path, tasks = f"disk/{disk.id}", list(map(self.task, self.cloud.open_tasks(disk)))
        children = [
            element("Link", rel="remove", href=f"{self.base}/api/{path}"),
            self.link("edit", "disk", path),
            self.link("down", "vms", f"{path}/attachedVms"),
            *([element("Tasks", *tasks)] if tasks else []),
            self.profile("StorageProfile", disk.profile),
        ]
        identity = {"name": disk.name, "id": f"urn:vcloud:disk:{disk.id}", "uuid": disk.uuid, "status": int(disk.ready)}
        sharing = {"shareable": disk.shareable, "sharingType": "DiskSharing" if disk.shareable else "None"}
        bus = {"busType": disk.bus_type, "busSubType": disk.bus_sub_type}
        return self.entity("Disk", "disk", path, *children, sizeMb=disk.size_mb, **identity, **sharing, **bus)

    def holders(self, disk: Disk) -> Element:
        vms = [self.entity("VmReference", "vm", f"vApp/vm-{self.cloud.vms[name]}", name=name) for name in disk.vms]
        return self.entity("Vms", "vms", f"disk/{disk.id}/attachedVms", *vms)

    def vapp(self) -> Element:
        return self.entity(
            "VApp", "vApp", f"vApp/vapp-{VAPP_ID}", element("Children", *map(self.vm, self.cloud.vms)), name="cluster"
        )

    def vm(self, name: str) -> Element:
        path = f"vApp/vm-{self.cloud.vms[name]}"
        links = [
            self.link(f"disk:{verb}", "diskAttachOrDetachParams", f"{path}/disk/action/{verb}")
            for verb in ("attach", "detach")
        ]
        return self.entity("Vm", "vm", path, *links, name=name, id=f"urn:vcloud:vm:{self.cloud.vms[name]}")

    def task(self, task: Task) -> Element:
        children = [self.entity("Owner", "disk", f"disk/{task.disk}")]
        children += [error(500, "INTERNAL_SERVER_ERROR", task.error)] if task.error else []
        return self.entity(
            "Task", "task", f"task/{task.id}", *children, status=task.status, operationName=OPERATIONS[task.operation]
        )
