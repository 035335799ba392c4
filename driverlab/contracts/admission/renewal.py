"""Renewing a webhook's certificate, as a careful administrator would."""

import base64
import time
from contextlib import suppress

import pytest

from driverlab import pki
from driverlab.contracts.admission.target import AdmissionTarget
from driverlab.kube import KubeError, Object, name_of

CERTIFICATE, KEY = "tls.crt", "tls.key"
# Time for the kubelet to bring the files, and for a server that looks at them now and then.
RELOAD_SECONDS = 20


class Renewal:
    """The webhook is deployed anew afterwards, which brings its own certificate back."""

    def __init__(self, target: AdmissionTarget) -> None:
        self.target, self.lab = target, target.lab
        self.secret = self._secret()
        data = {key: base64.b64decode(value) for key, value in self.secret["data"].items()}
        hosts = sorted({server.host for server in target.servers()})
        # A webhook that keeps its own authority would put back any certificate of another's.
        self.keeps_authority = {"ca.crt", "ca.key"} <= data.keys()
        self.authority = (
            pki.KeyPair(data["ca.crt"], data["ca.key"])
            if self.keeps_authority
            else pki.issue("driverlab renewal", authority=True)
        )
        self.pair = pki.issue(hosts[0], signer=self.authority, hosts=hosts)
        self.lab.undo.callback(target.uninstall)

    def trust(self, *, old_too: bool) -> None:
        if self.keeps_authority:
            return
        for hook in self.target.hooks:
            old = base64.b64decode(hook.spec["clientConfig"].get("caBundle", "")) if old_too else b""
            bundle = _encoded(old + b"\n" + self.authority.certificate)
            change = [{"op": "add", "path": f"/webhooks/{hook.index}/clientConfig/caBundle", "value": bundle}]
            self.lab.object(hook.configuration["kind"], name_of(hook.configuration)).patch(change)

    def replace(self) -> None:
        data = {CERTIFICATE: _encoded(self.pair.certificate), KEY: _encoded(self.pair.key)}
        self.lab.object("v1/Secret", name_of(self.secret), self.secret["metadata"]["namespace"]).patch({"data": data})

    def is_served(self) -> bool:
        """Wait for each replica to serve the new certificate, and record their handshakes."""
        errors: list[str | None] = []

        def by_all() -> bool:
            for pod in self.target.pods():
                # Any change of a pod makes its kubelet refresh its volumes at once.
                with suppress(KubeError):
                    self.lab.api.patch(pod.manifest, {"metadata": {"annotations": {"driverlab/at": str(time.time())}}})
            errors[:] = [server.distrust(self.pair.certificate) for server in self.target.servers()]
            return not any(errors)

        served = self.target.wait_until(by_all, self.target.component.deadline("reload", RELOAD_SECONDS), every=1)
        secret = self.lab.api.current(self.secret) or {"data": {}}
        if secret["data"].get(CERTIFICATE) != _encoded(self.pair.certificate):
            pytest.skip("something else keeps the webhook's Secret, and has replaced the renewed certificate")
        self.target.record("renewed-handshakes", errors)
        return served

    def _secret(self) -> Object:
        secrets = {
            (pod.namespace, volume["secret"]["secretName"])
            for pod in self.target.pods()
            for volume in pod.manifest["spec"].get("volumes") or []
            if "secret" in volume
        }
        for namespace, name in sorted(secrets):
            secret = self.lab.api.get("v1/Secret", name, namespace) or {}
            if not {CERTIFICATE, KEY} <= (secret.get("data") or {}).keys():
                continue
            if "cert-manager.io/certificate-name" in (secret["metadata"].get("annotations") or {}):
                pytest.skip("cert-manager keeps the certificate, and would undo a renewal by hand")
            if not any(each.distrust(base64.b64decode(secret["data"][CERTIFICATE])) for each in self.target.servers()):
                return secret
        pytest.skip(f"the served certificate is not the {CERTIFICATE} of a Secret that the webhook's pods mount")


def _encoded(pem: bytes) -> str:
    return base64.b64encode(pem).decode()
