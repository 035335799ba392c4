"""Keys and certificates, as PEM."""

import datetime
import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from driverlab.files import write_atomically


@dataclass(frozen=True, repr=False)
class KeyPair:
    """A certificate and its key, as PEM."""

    certificate: bytes
    key: bytes

    def save(self, folder: Path, name: str) -> None:
        """Write NAME.crt and NAME.key into a directory."""
        write_atomically(folder / f"{name}.key", self.key)
        write_atomically(folder / f"{name}.crt", self.certificate, 0o644)

    @classmethod
    def load(cls, folder: Path, name: str) -> "KeyPair":
        """Read NAME.crt and NAME.key from a directory."""
        return cls((folder / f"{name}.crt").read_bytes(), (folder / f"{name}.key").read_bytes())


def issue(
    name: str,
    *,
    signer: KeyPair | None = None,
    groups: Sequence[str] = (),
    hosts: Sequence[str] = (),
    authority: bool = False,
    days: float = 365,
) -> KeyPair:
    """Make a key and its certificate, self-signed unless a signer is given. Negative days make an expired one."""
    key = ec.generate_private_key(ec.SECP256R1())
    # X.509 limits a common name to 64 bytes; clients match on the alternative names.
    attributes = [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
    subject = x509.Name([*attributes, x509.NameAttribute(NameOID.COMMON_NAME, name[:64])])
    signing_key = serialization.load_pem_private_key(signer.key, None) if signer else key
    assert isinstance(signing_key, ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey)
    now = datetime.datetime.now(datetime.UTC)
    expiry = now + datetime.timedelta(days=days)
    usage = x509.KeyUsage(True, False, False, False, False, authority, authority, False, False)
    builder = (
        x509.CertificateBuilder()
        .subject_name(subject)
        .issuer_name(x509.load_pem_x509_certificate(signer.certificate).subject if signer else subject)
        .public_key(key.public_key())
        .serial_number(x509.random_serial_number())
        .not_valid_before(min(now, expiry) - datetime.timedelta(minutes=5))
        .not_valid_after(expiry)
        .add_extension(x509.BasicConstraints(ca=authority, path_length=None), critical=True)
        .add_extension(usage, critical=True)
        .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        .add_extension(_authority_key(signer, signing_key), critical=False)
    )
    if not authority:
        purposes = [ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH]
        builder = builder.add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
    if hosts:
        builder = builder.add_extension(x509.SubjectAlternativeName([_name(host) for host in hosts]), critical=False)
    pem = serialization.Encoding.PEM
    return KeyPair(
        builder.sign(signing_key, hashes.SHA256()).public_bytes(pem),
        key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()),
    )


def service_certificate(service: str, namespace: str, days: float = 365) -> KeyPair:
    """Return a self-signed certificate for every DNS name of a Service."""
    name = f"{service}.{namespace}.svc"
    return issue(name, hosts=[name, f"{name}.cluster.local", f"{service}.{namespace}", service], days=days)


def _authority_key(
    signer: KeyPair | None, key: ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey
) -> x509.AuthorityKeyIdentifier:
    """It must be the id that the signer gives itself, which programs work out in different ways."""
    for extension in x509.load_pem_x509_certificate(signer.certificate).extensions if signer else ():
        if isinstance(extension.value, x509.SubjectKeyIdentifier):
            return x509.AuthorityKeyIdentifier.from_issuer_subject_key_identifier(extension.value)
    return x509.AuthorityKeyIdentifier.from_issuer_public_key(key.public_key())


def _name(host: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        return x509.DNSName(host)
