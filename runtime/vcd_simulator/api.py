"""The REST API: routes, authentication and rights."""

import json
import re
from collections.abc import Callable
from urllib.parse import unquote
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

from runtime.common.vcloud import NAMESPACE, TOKEN_HEADER, VERSION, media
from runtime.common.web import Reply, Request
from runtime.vcd_simulator import accounts, documents
from runtime.vcd_simulator.accounts import Account
from runtime.vcd_simulator.cloud import PROFILES, Cloud, Disk, Refused, forbidden
from runtime.vcd_simulator.documents import ORG_ID, VAPP_ID, VDC_ID, Documents

Route = tuple[str, str, Callable[..., Element | Reply]]


def answer(cloud: Cloud, account: Account, request: Request) -> Reply:
    with cloud.changed:
        try:
            result = Exchange(cloud, account, request).dispatch()
        except Refused as refusal:
            result = _xml(documents.error(refusal.status, refusal.code, str(refusal)), refusal.status)
        except (ElementTree.ParseError, ValueError, KeyError) as error:
            result = _xml(documents.error(400, "BAD_REQUEST", f"The request is malformed: {error}"), 400)
    return result if isinstance(result, Reply) else _xml(result, 200)


def _xml(root: Element, status: int) -> Reply:
    root.set("xmlns", "http://www.vmware.com/vcloud/versions" if root.tag == "SupportedVersions" else NAMESPACE)
    return Reply(status, ElementTree.tostring(root, "utf-8"), f"{root.get('type', media('error'))};version={VERSION}")


class Exchange:
    def __init__(self, cloud: Cloud, account: Account, request: Request) -> None:
        self.cloud, self.account, self.request = cloud, account, request
        self.xml = Documents(cloud, f"https://{request.headers.get('Host')}")

    def dispatch(self) -> Element | Reply:
        request, xml = self.request, self.xml
        if (request.method, request.path) == ("GET", "/api/versions"):
            return xml.versions()
        accepted = ",".join(request.headers.get_all("Accept", []))
        if not any(f"version={version}" in accepted for version in documents.VERSIONS):
            raise Refused(406, "NOT_ACCEPTABLE", f"The Accept header must ask for {' or '.join(documents.VERSIONS)}.")
        if (request.method, request.path) == ("POST", "/cloudapi/1.0.0/sessions"):
            token = self.account.log_in(request.headers.get("Authorization", ""))
            session = {
                "user": {"name": self.account.user},
                "org": {"name": accounts.ORG},
                "sessionIdleTimeoutMinutes": 30,
            }
            return Reply(200, json.dumps(session).encode(), "application/json", {TOKEN_HEADER: token})
        self.account.recognise(request.headers.get("Authorization", ""))
        routes: list[Route] = [
            ("GET", "/api/session", lambda: xml.session(self.account.user)),
            ("GET", "/api/org/?", xml.org_list),
            ("GET", f"/api/org/{ORG_ID}", xml.org),
            ("GET", "/api/query", self.query),
            ("GET", f"/api/vdc/{VDC_ID}", lambda: xml.vdc(with_vapp=bool(self.visible_vms()))),
            ("POST", f"/api/vdc/{VDC_ID}/disk", self.create),
            ("GET", "/api/disk/([^/]+)", lambda id: xml.disk(self.disk(id))),
            ("PUT", "/api/disk/([^/]+)", self.resize),
            ("DELETE", "/api/disk/([^/]+)", self.delete),
            ("GET", "/api/disk/([^/]+)/attachedVms", lambda id: xml.holders(self.disk(id))),
            ("GET", f"/api/vApp/vapp-{VAPP_ID}", self.vapp),
            ("GET", "/api/vApp/vm-([^/]+)", lambda id: xml.vm(self.vm(id))),
            ("POST", "/api/vApp/vm-([^/]+)/disk/action/(attach|detach)", self.move),
            ("GET", "/api/task/([^/]+)", self.task),
            ("GET|PUT", "/cloudapi/1.0.0/entities/([^/]+)", self.entity),
        ]
        for method, pattern, handler in routes:
            if re.fullmatch(method, request.method) and (match := re.fullmatch(pattern, request.path)):
                return handler(*map(unquote, match.groups()))
        raise Refused(404, "RESOURCE_NOT_FOUND", f"The simulator does not serve {request.method} {request.path}.")

    def query(self) -> Element:
        if (kind := self.request.query["type"]) not in ("orgVdc", "vm"):
            raise ValueError(f"the simulator has no query of type {kind}")
        terms = [term.split("==") for term in self.request.query.get("filter", "").strip("()").split(";") if term]
        return self.xml.records(kind, dict(terms), self.visible_vms())

    def visible_vms(self) -> dict[str, str]:
        return self.cloud.vms if accounts.VIEW_VAPP in self.account.rights else {}

    def vapp(self) -> Element:
        self.account.require(accounts.VIEW_VAPP)
        return self.xml.vapp()

    def vm(self, identifier: str) -> str:
        for name, known in self.visible_vms().items():
            if known == identifier:
                return name
        raise forbidden(f"No access to the entity vm {identifier}.")

    def disk(self, identifier: str) -> Disk:
        if identifier not in self.cloud.disks:
            raise forbidden(f"No access to the entity disk {identifier}.")
        return self.cloud.disks[identifier]

    def task(self, identifier: str) -> Element:
        if identifier not in self.cloud.tasks:
            raise forbidden(f"No access to the entity task {identifier}.")
        return self.xml.task(self.cloud.tasks[identifier])

    def create(self) -> Reply:
        asked = self.posted_disk("diskCreateParams")
        self.account.require(accounts.CREATE_DISK)
        if shareable := asked.get("shareable") == "true":
            self.account.require(accounts.SHARED_DISK)
        profile = asked.find(f"{{{NAMESPACE}}}StorageProfile")
        name = PROFILES[0] if profile is None else profile.attrib["href"].rpartition("/")[2]
        bus = (asked.get("busType", "6"), asked.get("busSubType", "lsilogic"))
        disk = Disk(asked.attrib["name"], int(asked.attrib["sizeMb"]), shareable, name, *bus)
        self.cloud.create(disk)
        return _xml(self.xml.disk(disk), 201)

    def resize(self, identifier: str) -> Reply:
        self.account.require(accounts.CREATE_DISK)
        size_mb = int(ElementTree.fromstring(self.request.body).attrib["sizeMb"])
        return _xml(self.xml.task(self.cloud.begin("resize", self.disk(identifier), size_mb=size_mb)), 202)

    def delete(self, identifier: str) -> Reply:
        self.account.require(accounts.DELETE_DISK)
        return _xml(self.xml.task(self.cloud.begin("delete", self.disk(identifier))), 202)

    def move(self, identifier: str, operation: str) -> Reply:
        disk = self.disk(self.posted_disk("diskAttachOrDetachParams").attrib["href"].rpartition("/")[2])
        return _xml(self.xml.task(self.cloud.begin(operation, disk, self.vm(identifier))), 202)

    def entity(self, identifier: str) -> Reply:
        """The cluster's own record, which a writer must have read in its latest version."""
        self.account.require(accounts.VIEW_CLUSTER)
        stored = self.cloud.entities.setdefault(identifier, {"version": 0, "entity": {"status": {}}})
        if self.request.method == "PUT":
            self.account.require(accounts.EDIT_CLUSTER)
            if self.request.headers.get("If-Match") != str(stored["version"]):
                raise Refused(412, "PRECONDITION_FAILED", "The entity has changed.")
            stored |= {"version": stored["version"] + 1, "entity": json.loads(self.request.body)["entity"]}
            self.cloud.commit()
        body = json.dumps(
            {"id": identifier, "name": "cluster", "state": "RESOLVED", "entity": stored["entity"]}
        ).encode()
        return Reply(200, body, "application/json", {"ETag": str(stored["version"])})

    def posted_disk(self, kind: str) -> Element:
        if not self.request.headers.get("Content-Type", "").startswith(media(kind)):
            raise Refused(415, "UNSUPPORTED_MEDIA_TYPE", f"The body must be {media(kind)}.")
        if (disk := ElementTree.fromstring(self.request.body).find(f"{{{NAMESPACE}}}Disk")) is None:
            raise ValueError("it has no Disk")
        return disk
