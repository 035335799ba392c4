"""What a node's root holds: its programs, and its own configuration."""

import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

import certifi

from driverlab import pki
from driverlab.images import shell
from driverlab.images.layers import Link
from driverlab.providers import tuning
from driverlab.providers.local import controlplane, outbound, runtime
from driverlab.providers.local.addresses import ClusterAddresses
from driverlab.providers.spec import KUBELET_ROOT, EnvironmentSpec, NodeSpec
from driverlab.toolchain import releases, services, store, system
from driverlab.toolchain.kubernetes import Kubernetes
from driverlab.toolchain.kubernetes import number as minor_number
from driverlab.toolchain.linking import copy_with_libraries
from driverlab.toolchain.services import CNI_PLUGINS

CONFIG = "/etc/kubernetes"
LOGS = "/var/log/driverlab"
SOCKET = "/run/containerd/containerd.sock"


def system_folder(kubernetes: Kubernetes | str, oci_runtime: str = "crun") -> Path:
    """Return the /usr of every node."""
    kubernetes = Kubernetes(kubernetes) if isinstance(kubernetes, str) else kubernetes
    tools, script = [system.provide(tool) for tool in system.TOOLS], runtime.unlimited_script(oci_runtime)
    programs = [*map(kubernetes.server, ("kubelet", "kube-proxy")), *map(services.program, (oci_runtime, *CNI_PLUGINS))]

    def build(folder: Path) -> None:
        for tool in tools:
            for part in ("bin", "lib"):
                shutil.copytree(tool / part, folder / part, dirs_exist_ok=True)
        copy_with_libraries(programs, folder, services.libraries())
        (folder / "bin" / runtime.UNLIMITED).write_text(script)
        (folder / "bin" / runtime.UNLIMITED).chmod(0o755)
        for name, entry in shell.shell_entries().items():
            path = folder / name.removeprefix("usr/")
            if name.startswith("usr/") and isinstance(entry, Link) and not os.path.lexists(path):
                path.symlink_to(entry.target)

    recipe = [[tool.name for tool in tools], list(map(releases.identity, programs)), script]
    return store.entry(f"node-{kubernetes.minor}", recipe, build)


def files(
    name: str,
    number: int,
    spec: NodeSpec,
    addresses: ClusterAddresses,
    authority: pki.KeyPair,
    *,
    limits: bool,
    environment: EnvironmentSpec | None = None,
    oci_runtime: str = "crun",
) -> dict[str, str | bytes]:
    address, environment = addresses.node(number), environment or EnvironmentSpec()
    serving = pki.issue(name, signer=authority, hosts=[name, address])
    documents = {
        "kubelet.kubeconfig": controlplane.client_config(authority, addresses, f"system:node:{name}", ["system:nodes"]),
        "kube-proxy.kubeconfig": controlplane.client_config(authority, addresses, "system:kube-proxy", []),
        "kubelet.json": _kubelet(spec, addresses, limits, environment.k8s),
        "kube-proxy.json": _kube_proxy(addresses),
    }
    return {
        **{f"{CONFIG}/{file}": json.dumps(document, indent=1) for file, document in documents.items()},
        f"/{shell.AUTHORITIES}": Path(certifi.where()).read_bytes(),
        f"{CONFIG}/ca.crt": authority.certificate,
        f"{CONFIG}/kubelet.crt": serving.certificate,
        f"{CONFIG}/kubelet.key": serving.key,
        **runtime.files(system.version(system.CONTAINERD)[0], oci_runtime, limits=limits),
        "/etc/cni/net.d/10-driverlab.conflist": json.dumps(_network(addresses.node_pods(number))),
        "/etc/hostname": f"{name}\n",
        "/etc/hosts": f"127.0.0.1 localhost\n{address} {name}\n",
        "/etc/machine-id": f"{uuid.uuid4().hex}\n",
        # Nothing answers on loopback, so there the pull of an unknown image fails at once.
        "/etc/resolv.conf": f"nameserver {outbound.RESOLVER if environment.outbound else '127.0.0.1'}\n",
        f"{environment.kubelet_root}/.keep": "",
    }


def bare_system() -> dict[str, str | bytes]:
    """Return what a root with no distribution in it needs besides."""
    return {
        **{f"/{path}": entry for path, entry in shell.SKELETON.items() if isinstance(entry, bytes)},
        "/opt/cni/.keep": "",
        "/etc/os-release": 'PRETTY_NAME="driverlab node"\n',
    }


def commands(name: str, address: str, labels: dict[str, str], root: str = KUBELET_ROOT) -> dict[str, list[str]]:
    return {
        "containerd": ["/usr/bin/containerd"],
        "kubelet": [
            *["/usr/bin/kubelet", f"--config={CONFIG}/kubelet.json", f"--kubeconfig={CONFIG}/kubelet.kubeconfig"],
            *[f"--hostname-override={name}", f"--node-ip={address}", f"--root-dir={root}"],
            *(f"--node-labels={key}={value}" for key, value in labels.items()),
        ],
        "kube-proxy": ["/usr/bin/kube-proxy", f"--config={CONFIG}/kube-proxy.json"],
    }


def _kubelet(spec: NodeSpec, addresses: ClusterAddresses, limits: bool, kubernetes: str) -> dict[str, Any]:
    tuned = tuning.kubelet(kubernetes)
    # It makes the kubelet bear with the settings that are the host's. From 1.37 it is on by default.
    if minor_number(kubernetes) < 37:
        tuned["featureGates"]["KubeletInUserNamespace"] = True
    return {
        "apiVersion": "kubelet.config.k8s.io/v1beta1",
        "kind": "KubeletConfiguration",
        "containerRuntimeEndpoint": f"unix://{SOCKET}",
        "authentication": {"x509": {"clientCAFile": f"{CONFIG}/ca.crt"}},
        "tlsCertFile": f"{CONFIG}/kubelet.crt",
        "tlsPrivateKeyFile": f"{CONFIG}/kubelet.key",
        "clusterDNS": [addresses.dns],
        "clusterDomain": "cluster.local",
        "registerWithTaints": [taint.model_dump() for taint in spec.taints],
        "cgroupDriver": "cgroupfs",
        "cgroupsPerQOS": limits,
        "enforceNodeAllocatable": ["pods"] if limits else [],
        "failSwapOn": False,
        "makeIPTablesUtilChains": False,
        "oomScoreAdj": 0,
        # A full disk is for the driver to meet, so it evicts nobody.
        "evictionHard": {"memory.available": "1Mi", "nodefs.available": "0%", "imagefs.available": "0%"},
        "imageGCHighThresholdPercent": 100,
        **tuned,
    }


def _kube_proxy(addresses: ClusterAddresses) -> dict[str, Any]:
    return {
        "apiVersion": "kubeproxy.config.k8s.io/v1alpha1",
        "kind": "KubeProxyConfiguration",
        "clientConnection": {"kubeconfig": f"{CONFIG}/kube-proxy.kubeconfig"},
        "mode": "nftables",
        "nftables": {"minSyncPeriod": "100ms"},
        "clusterCIDR": addresses.pods,
        "oomScoreAdj": 0,
        # Zero leaves the host's conntrack settings alone.
        "conntrack": {"maxPerCore": 0, "tcpEstablishedTimeout": "0s", "tcpCloseWaitTimeout": "0s"},
    }


def _network(subnet: str) -> dict[str, Any]:
    # Leases lie in /run, so that a reboot frees them.
    ipam = {"type": "host-local", "subnet": subnet, "routes": [{"dst": "0.0.0.0/0"}], "dataDir": "/run/cni-leases"}
    return {"cniVersion": "1.0.0", "name": "driverlab", "plugins": [{"type": "ptp", "ipam": ipam}]}
