"""Talking to one replica of a webhook, as the API server would."""

import base64
import http.client
import json
import re
import socket
import ssl
import subprocess
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import jsonpatch

from driverlab.contracts.admission.answers import Answer, Outcome
from driverlab.contracts.admission.registration import Hook
from driverlab.kube import Object, containers, name_of, namespace_of
from driverlab.scenario import CannotObserve, Lab, Pod
from driverlab.toolchain import conda
from driverlab.waiting import scaled

SECONDS = 10


@dataclass(frozen=True)
class Server:
    lab: Lab
    hook: Hook
    pod: Pod
    port: int

    @property
    def host(self) -> str:
        service = self.hook.service or {}
        return f"{service['name']}.{service['namespace']}.svc"

    def distrust(self, bundle: bytes) -> str | None:
        """Say why a client that trusts this bundle gets no connection."""
        try:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
            context.load_verify_locations(cadata=bundle.decode())
            # As Go verifies: any certificate of the bundle ends a chain, and a common name is no host name.
            context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
            context.hostname_checks_common_name = False
            with self._connected(context):
                return None
        except (OSError, ValueError, CannotObserve) as error:
            return f"{self.pod.name}: {error}"

    def review(self, obj: Object) -> Answer:
        """Return its answer to a dry run of creating the object, with its patch applied."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        # The forwarded port leads to this pod alone, and `distrust` is what judges its certificate.
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        path = (self.hook.service or {}).get("path") or "/"
        try:
            with self._connected(context) as secured, closing(http.client.HTTPConnection(self.host)) as connection:
                connection.sock = secured
                connection.request("POST", path, json.dumps(self._asking(obj)), {"Content-Type": "application/json"})
                response = json.load(connection.getresponse())["response"]
            if not response.get("allowed"):
                return Answer(Outcome.DENIED, message=(response.get("status") or {}).get("message", ""))
            patch = json.loads(base64.b64decode(response.get("patch") or "") or "[]") or []
            return Answer(Outcome.ADMITTED, jsonpatch.apply_patch(obj, patch))
        except (jsonpatch.JsonPatchException, jsonpatch.JsonPointerException) as error:
            return Answer(Outcome.INVALID, message=str(error))
        except (OSError, ValueError, LookupError, http.client.HTTPException, CannotObserve) as error:
            return Answer(Outcome.FAILED, message=f"{self.pod.name}: {error!r}")

    def _asking(self, obj: Object) -> Object:
        group, _, version = obj["apiVersion"].rpartition("/")
        kind = {"group": group, "version": version, "kind": obj["kind"]}
        plural = self.lab.api.resource(f"{obj['apiVersion']}/{obj['kind']}").plural
        resource = {"group": group, "version": version, "resource": plural}
        request = {
            "kind": kind,
            "requestKind": kind,
            "resource": resource,
            "requestResource": resource,
            "uid": str(uuid.uuid4()),
            "name": name_of(obj),
            "namespace": namespace_of(obj) or "",
            "operation": "CREATE",
            "object": obj,
            "oldObject": None,
            "dryRun": True,
            "userInfo": {"username": "driverlab", "groups": ["system:masters", "system:authenticated"]},
        }
        spoken = next(each for each in self.hook.spec["admissionReviewVersions"] if each in ("v1", "v1beta1"))
        return {"apiVersion": f"admission.k8s.io/{spoken}", "kind": "AdmissionReview", "request": request}

    @contextmanager
    def _connected(self, context: ssl.SSLContext) -> Iterator[ssl.SSLSocket]:
        cluster = self.lab.cluster
        kubectl = [str(conda.kubectl(cluster.record.spec.k8s)), f"--kubeconfig={cluster.kubeconfig}"]
        options = [f"--cache-dir={cluster.folder / 'kubectl-cache'}", f"--namespace={self.pod.namespace}"]
        argv = [*kubectl, *options, "port-forward", "--address=127.0.0.1", self.pod.name, f":{self.port}"]
        with subprocess.Popen(argv, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True) as process:
            try:
                assert process.stdout
                if not (local := re.search(r"from 127\.0\.0\.1:(\d+)", line := process.stdout.readline())):
                    raise CannotObserve(f"no port could be forwarded: {line.strip()}")
                with socket.create_connection(("127.0.0.1", int(local[1])), scaled(SECONDS)) as plain:
                    with context.wrap_socket(plain, server_hostname=self.host) as secured:
                        yield secured
            finally:
                process.kill()


def behind(lab: Lab, hook: Hook) -> list[Server]:
    """Return the pods that its Service selects. A webhook that is called by URL has none."""
    asked = hook.service
    service = asked and lab.api.get("v1/Service", asked["name"], asked["namespace"])
    if not (asked and service and service["spec"].get("selector")):
        return []
    targets = [port["targetPort"] for port in service["spec"]["ports"] if port["port"] == asked["port"]]
    found = []
    for pod in lab.pods(service["spec"]["selector"], asked["namespace"]):
        ports = [port for container in containers(pod.manifest["spec"]) for port in container.get("ports") or []]
        named = {port.get("name"): port["containerPort"] for port in ports}
        numbers = [named.get(target, target) for target in targets]
        if pod.manifest["status"]["phase"] not in ("Succeeded", "Failed"):
            found += [Server(lab, hook, pod, number) for number in numbers if isinstance(number, int)]
    return found
