"""Where the certificates come from: GLBC's own authority, or cert-manager."""

import base64
import datetime
from contextlib import suppress
from functools import cached_property

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.oid import NameOID

from driverlab.kube import ApiError, Client, Object

AUTHORITY = "glbc-ca"
LIFETIME, RENEW_BEFORE = datetime.timedelta(days=90), datetime.timedelta(days=15)
Data = dict[str, str]


def is_good(data: Data, host: str) -> bool:
    try:
        certificate = x509.load_pem_x509_certificate(base64.b64decode(data["tls.crt"]))
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    except (KeyError, ValueError, x509.ExtensionNotFound):
        return False
    return x509.DNSName(host) in names and certificate.not_valid_after_utc - RENEW_BEFORE > datetime.datetime.now(
        datetime.UTC
    )


class OwnAuthority:
    """Its key is a Secret in GLBC's own workspace, so it is the same wherever GLBC runs."""

    def __init__(self, own: Client, namespace: str) -> None:
        self.own, self.namespace = own, namespace

    @cached_property
    def authority(self) -> Data:
        if not self.own.get("v1/Secret", AUTHORITY, self.namespace):
            metadata = {"name": AUTHORITY, "namespace": self.namespace}
            with suppress(ApiError):  # Another instance may have been first.
                self.own.create(
                    {"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": _sign(AUTHORITY, None)}
                )
        return dict((self.own.get("v1/Secret", AUTHORITY, self.namespace) or {})["data"])

    def issue(self, host: str) -> Data | None:
        return {**_sign(host, self.authority), "ca.crt": self.authority["tls.crt"]}

    def withdraw(self, host: str) -> None:
        return


class CertManager(OwnAuthority):
    """cert-manager signs with the same authority, through a CA Issuer beside GLBC."""

    def issue(self, host: str) -> Data | None:
        self.authority  # noqa: B018
        self.own.apply(self._object("Issuer", AUTHORITY, {"ca": {"secretName": AUTHORITY}}), manager="glbc")
        times = {"duration": f"{LIFETIME.days * 24}h", "renewBefore": f"{RENEW_BEFORE.days * 24}h"}
        spec = {"dnsNames": [host], "commonName": host, "secretName": host, "issuerRef": {"name": AUTHORITY}, **times}
        self.own.apply(self._object("Certificate", host, spec), manager="glbc")
        data: Data = (self.own.get("v1/Secret", host, self.namespace) or {}).get("data", {})
        return data if is_good(data, host) else None

    def withdraw(self, host: str) -> None:
        self.own.delete(self._object("Certificate", host, {}))
        self.own.delete({"apiVersion": "v1", "kind": "Secret", "metadata": {"name": host, "namespace": self.namespace}})

    def _object(self, kind: str, name: str, spec: Object) -> Object:
        return {
            "apiVersion": "cert-manager.io/v1",
            "kind": kind,
            "metadata": {"name": name, "namespace": self.namespace},
            "spec": spec,
        }


def _sign(name: str, authority: Data | None) -> Data:
    key, now = rsa.generate_private_key(65537, 2048), datetime.datetime.now(datetime.UTC)
    signer = serialization.load_pem_private_key(base64.b64decode(authority["tls.key"]), None) if authority else key
    assert isinstance(signer, rsa.RSAPrivateKey)
    subject, issuer = (x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, each[:64])]) for each in (name, AUTHORITY))
    builder = x509.CertificateBuilder(
        issuer,
        subject,
        key.public_key(),
        x509.random_serial_number(),
        now - datetime.timedelta(minutes=5),
        now + LIFETIME * (1 if authority else 40),
    )
    builder = builder.add_extension(x509.BasicConstraints(ca=not authority, path_length=None), critical=True)
    if authority:
        builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
    pem = serialization.Encoding.PEM
    parts = {
        "tls.crt": builder.sign(signer, hashes.SHA256()).public_bytes(pem),
        "tls.key": key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()),
    }
    return {part: base64.b64encode(content).decode() for part, content in parts.items()}
