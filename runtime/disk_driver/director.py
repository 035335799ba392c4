"""Disks and VMs in Cloud Director, reached by following its links."""

import json
import time
from dataclasses import dataclass
from functools import cached_property
from urllib.parse import quote, urlencode
from xml.etree.ElementTree import Element, SubElement, fromstring, tostring

import tenacity
from grpc import StatusCode

from runtime.common.serving import Refusal, invalid
from runtime.common.vcloud import NAMESPACE, media
from runtime.disk_driver.session import Session

NAMES = {"": NAMESPACE}
OPEN = ("queued", "preRunning", "running")
# Within the sidecars' own timeouts. The call that follows picks the task up again.
TASK_SECONDS = 170


@dataclass(frozen=True)
class Disk:
    xml: Element

    def __getitem__(self, attribute: str) -> str:
        return self.xml.get(attribute, "")

    @property
    def size(self) -> int:
        return int(self["sizeMb"]) << 20

    @property
    def shareable(self) -> bool:
        return self["shareable"] == "true"

    @property
    def profile(self) -> str:
        return next((profile.attrib["name"] for profile in self.xml.iterfind("StorageProfile", NAMES)), "")


def link(parent: Element, rel: str, kind: str | None = None) -> str:
    for each in parent.iterfind("Link", NAMES):
        if each.get("rel") == rel and (kind is None or each.get("type") == media(kind)):
            return each.attrib["href"]
    raise Refusal(
        StatusCode.PERMISSION_DENIED, f"Cloud Director offers this user no {rel} link on {parent.get('name')}"
    )


class Director:
    def __init__(self, session: Session) -> None:
        self.session, self.config = session, session.config

    def names(self) -> list[str]:
        return sorted({entity.attrib["name"] for entity in self._disk_entities()})

    def find(self, name: str) -> Disk | None:
        """The disk of that name, once any task that an earlier call began on it has ended."""
        while found := [entity for entity in self._disk_entities() if entity.get("name") == name]:
            if len(found) > 1:
                raise Refusal(StatusCode.FAILED_PRECONDITION, f"{len(found)} disks are named {name}")
            disk = self._get(found[0].attrib["href"])
            if not (running := [task for task in disk.iterfind("Tasks/Task", NAMES) if task.get("status") in OPEN]):
                return Disk(disk)
            self._outcome(running[0])
        return None

    def create(self, name: str, size_mb: int, *, shareable: bool, profile: str) -> Disk:
        vdc, parameters = self._get(self._vdc_url), Element("DiskCreateParams", xmlns=NAMESPACE)
        bus = {"busType": "6", "busSubType": "VirtualSCSI"}
        disk = SubElement(parameters, "Disk", bus, name=name, sizeMb=str(size_mb), shareable=str(shareable).lower())
        if profile:
            profiles = {
                p.attrib["name"]: p.attrib["href"] for p in vdc.iterfind("VdcStorageProfiles/VdcStorageProfile", NAMES)
            }
            if profile not in profiles:
                raise invalid(f"the VDC has no storage profile {profile}; it has {', '.join(profiles)}")
            SubElement(disk, "StorageProfile", name=profile, href=profiles[profile])
        made = self._post(link(vdc, "add", "diskCreateParams"), "diskCreateParams", parameters)
        for task in made.iterfind("Tasks/Task", NAMES):
            self._finish(task)
        return Disk(self._get(made.attrib["href"]))

    def resize(self, disk: Disk, size_mb: int) -> None:
        body = tostring(Element("Disk", xmlns=NAMESPACE, name=disk["name"], sizeMb=str(size_mb)))
        answer = self.session.request("PUT", link(disk.xml, "edit"), body, {"Content-Type": media("disk")})
        self._finish(fromstring(answer.data))

    def delete(self, disk: Disk) -> None:
        self._finish(fromstring(self.session.request("DELETE", link(disk.xml, "remove")).data))

    def holders(self, disk: Disk) -> list[str]:
        return [vm.attrib["name"] for vm in self._get(link(disk.xml, "down", "vms")).iterfind("VmReference", NAMES)]

    def vm(self, name: str) -> Element:
        records = self._query("vm", "VMRecord", name=name)
        if len(records) != 1:
            raise Refusal(StatusCode.NOT_FOUND, f"this user sees {len(records)} VMs named {name}")
        return self._get(records[0].attrib["href"])

    def move(self, operation: str, disk: Disk, vm: Element) -> None:
        parameters = Element("DiskAttachOrDetachParams", xmlns=NAMESPACE)
        SubElement(parameters, "Disk", href=disk["href"], type=media("disk"))
        self._finish(self._post(link(vm, f"disk:{operation}"), "diskAttachOrDetachParams", parameters))

    @tenacity.retry(
        retry=tenacity.retry_if_exception(
            lambda error: isinstance(error, Refusal) and error.code == StatusCode.ABORTED
        ),
        stop=tenacity.stop_after_attempt(10),
        wait=tenacity.wait_random(0, 0.2),
        reraise=True,
    )
    def register(self, disk: Disk, *, present: bool) -> None:
        """Keep the list of disks in the cluster's own entity, if it has one."""
        if not self.config.clusterid:
            return
        url = f"/cloudapi/1.0.0/entities/{quote(self.config.clusterid)}"
        response = self.session.request("GET", url)
        record = json.loads(response.data)
        status = record["entity"].setdefault("status", {})
        listed = status.get("persistentVolumes") or []
        if (disk["id"] in listed) != present:
            status["persistentVolumes"] = [urn for urn in listed if urn != disk["id"]] + [disk["id"]] * present
            headers = {"If-Match": response.headers["ETag"], "Content-Type": "application/json"}
            self.session.request("PUT", url, json.dumps(record).encode(), headers)

    @cached_property
    def _vdc_url(self) -> str:
        if not (records := self._query("orgVdc", "OrgVdcRecord", name=self.config.vdc, orgName=self.config.org)):
            raise Refusal(StatusCode.FAILED_PRECONDITION, f"the org {self.config.org} has no VDC {self.config.vdc}")
        return records[0].attrib["href"]

    def _disk_entities(self) -> list[Element]:
        entities = self._get(self._vdc_url).iterfind("ResourceEntities/ResourceEntity", NAMES)
        return [entity for entity in entities if entity.get("type") == media("disk")]

    def _query(self, kind: str, tag: str, **wanted: str) -> list[Element]:
        terms = ";".join(f"{key}=={value}" for key, value in wanted.items())
        found = self._get(f"/api/query?{urlencode({'type': kind, 'format': 'records', 'filter': f'({terms})'})}")
        return [record for record in found.iterfind(tag, NAMES) if record.get("name") == wanted["name"]]

    def _finish(self, task: Element) -> None:
        if (task := self._outcome(task)).get("status") != "success":
            cause = "".join(f": {error.get('message')}" for error in task.iterfind("Error", NAMES))
            raise Refusal(
                StatusCode.INTERNAL, f"the task {task.get('operationName')} ended as {task.get('status')}{cause}"
            )

    def _outcome(self, task: Element) -> Element:
        deadline, pause = time.monotonic() + TASK_SECONDS, 0.05
        while task.get("status") in OPEN:
            if time.monotonic() > deadline:
                raise Refusal(StatusCode.DEADLINE_EXCEEDED, f"the task {task.get('operationName')} is still running")
            time.sleep(pause := min(pause * 1.5, 3))
            task = self._get(task.attrib["href"])
        return task

    def _get(self, url: str) -> Element:
        return fromstring(self.session.request("GET", url).data)

    def _post(self, url: str, kind: str, body: Element) -> Element:
        return fromstring(self.session.request("POST", url, tostring(body), {"Content-Type": media(kind)}).data)
