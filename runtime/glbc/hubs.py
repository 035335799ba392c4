"""The one seam between kcp and a plain cluster: where objects are watched, and where they are written."""

import logging
import threading

from driverlab.kube import Client, KubeError, Object, Resource

INGRESS, RECORD, SECRET = "networking.k8s.io/v1/Ingress", "kuadrant.dev/v1/DNSRecord", "v1/Secret"
RESOURCES = [
    Resource("networking.k8s.io/v1", "Ingress", "ingresses", True),
    Resource("kuadrant.dev/v1", "DNSRecord", "dnsrecords", True),
    Resource("v1", "Secret", "secrets", True),
]


def tenant_of(obj: Object) -> str:
    return str(obj["metadata"].get("annotations", {}).get("kcp.io/cluster", ""))


class Hub:
    """A plain cluster."""

    def __init__(self, own: Client) -> None:
        self.everywhere = own

    def home_of(self, obj: Object) -> Client:
        return self.everywhere


class KcpHub(Hub):
    """The export's virtual workspace shows the workspaces that have bound it, and only those."""

    def __init__(self, own: Client, ending: threading.Event) -> None:
        self._own, self._url = own, ""
        logging.info("waiting for a workspace to bind the export")
        while not self._url and not ending.wait(0.3):
            try:
                found = own.get("apis.kcp.io/v1alpha1/APIExportEndpointSlice", "glbc") or {}
                self._url = next((each["url"] for each in found.get("status", {}).get("endpoints") or []), "")
            except KubeError as error:
                logging.warning("cannot read the export's endpoints: %s", error)
        super().__init__(own.at(f"{self._url}/clusters/*", RESOURCES))

    def home_of(self, obj: Object) -> Client:
        return self._own.at(f"{self._url}/clusters/{tenant_of(obj)}", RESOURCES)
