"""The files and command lines of one cluster's control plane."""

from pathlib import Path

from driverlab import pki
from driverlab.files import write_atomically
from driverlab.providers import kubeconfigs, tuning
from driverlab.providers.local.addresses import API_PORT, ClusterAddresses

API_NAMES = ["kubernetes", "kubernetes.default", "kubernetes.default.svc", "kubernetes.default.svc.cluster.local"]
CLIENTS = {
    "kube-controller-manager": ("system:kube-controller-manager", []),
    "kube-scheduler": ("system:kube-scheduler", []),
    "coredns": ("system:coredns", ["system:masters"]),
}


def write_files(folder: Path, name: str, addresses: ClusterAddresses, host_port: int, resolver: str | None) -> None:
    authority = pki.issue(f"driverlab {name}", authority=True, days=3650)
    authority.save(folder, "ca")
    hosts = [addresses.api, addresses.api_service, "127.0.0.1", "localhost", *API_NAMES]
    pki.issue("kube-apiserver", signer=authority, hosts=hosts, groups=["system:masters"]).save(folder, "apiserver")
    pki.issue("service accounts").save(folder, "accounts")
    front = pki.issue("front proxy authority", authority=True, days=3650)
    front.save(folder, "front-ca")
    pki.issue("front-proxy", signer=front).save(folder, "front")
    admin = pki.issue("driverlab", signer=authority, groups=["system:masters"])
    config = kubeconfigs.for_certificate(name, f"https://127.0.0.1:{host_port}", authority.certificate, admin)
    kubeconfigs.save(folder / "kubeconfig", config)
    for program, (user, groups) in CLIENTS.items():
        kubeconfigs.save(folder / f"{program}.kubeconfig", client_config(authority, addresses, user, groups))
    corefile = [
        f".:53 {{\n bind {addresses.dns}\n errors",
        " kubernetes cluster.local in-addr.arpa {\n  kubeconfig coredns.kubeconfig inside\n  pods insecure\n }",
        *([f" forward . {resolver}"] if resolver else []),
        "}\n",
    ]
    write_atomically(folder / "Corefile", "\n".join(corefile))


def client_config(
    authority: pki.KeyPair, addresses: ClusterAddresses, user: str, groups: list[str]
) -> dict[str, object]:
    client = pki.issue(user, signer=authority, groups=groups)
    return kubeconfigs.for_certificate("inside", f"https://{addresses.api}:{API_PORT}", authority.certificate, client)


def flags(addresses: ClusterAddresses, memory: Path) -> dict[str, dict[str, object]]:
    """Return each program's flags. File names are relative to the cluster's directory."""
    etcd, peer = (f"http://127.0.0.1:{port + 10 * addresses.index}" for port in (2379, 2380))
    controller = {"leader-elect": "false", "secure-port": 0}
    return {
        "etcd": {
            "data-dir": memory / "etcd",
            "listen-client-urls": etcd,
            "advertise-client-urls": etcd,
            "listen-peer-urls": peer,
            "initial-advertise-peer-urls": peer,
            "initial-cluster": f"default={peer}",
            **tuning.etcd(),
            "logger": "zap",
            "log-level": "error",
        },
        "kube-apiserver": {
            "etcd-servers": etcd,
            "bind-address": addresses.api,
            "advertise-address": addresses.api,
            "secure-port": API_PORT,
            "service-cluster-ip-range": addresses.services,
            "authorization-mode": "Node,RBAC",
            "enable-admission-plugins": "NodeRestriction",
            "allow-privileged": "true",
            # The control plane has no kube-proxy, so it calls a webhook's endpoints directly.
            "enable-aggregator-routing": "true",
            "client-ca-file": "ca.crt",
            "tls-cert-file": "apiserver.crt",
            "tls-private-key-file": "apiserver.key",
            "kubelet-certificate-authority": "ca.crt",
            "kubelet-client-certificate": "apiserver.crt",
            "kubelet-client-key": "apiserver.key",
            "kubelet-preferred-address-types": "InternalIP",
            "service-account-issuer": "https://kubernetes.default.svc.cluster.local",
            "service-account-key-file": "accounts.crt",
            "service-account-signing-key-file": "accounts.key",
            "requestheader-client-ca-file": "front-ca.crt",
            "requestheader-allowed-names": "front-proxy",
            "requestheader-username-headers": "X-Remote-User",
            "requestheader-group-headers": "X-Remote-Group",
            "requestheader-extra-headers-prefix": "X-Remote-Extra-",
            "proxy-client-cert-file": "front.crt",
            "proxy-client-key-file": "front.key",
        },
        "kube-controller-manager": {
            **controller,
            "kubeconfig": "kube-controller-manager.kubeconfig",
            "use-service-account-credentials": "true",
            "service-account-private-key-file": "accounts.key",
            "root-ca-file": "ca.crt",
            "cluster-signing-cert-file": "ca.crt",
            "cluster-signing-key-file": "ca.key",
            "flex-volume-plugin-dir": memory / "flex",
            **tuning.controller_manager(),
        },
        "kube-scheduler": {**controller, "kubeconfig": "kube-scheduler.kubeconfig"},
        "coredns": {"conf": "Corefile"},
    }
