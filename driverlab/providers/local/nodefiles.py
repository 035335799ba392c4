"""What a node's root holds: its programs, and its own configuration."""

import json
import os
import shutil
import uuid
from pathlib import Path
from typing import Any

import certifi
import tomli_w

from driverlab import pki
from driverlab.images import shell
from driverlab.images.layers import Link
from driverlab.providers import tuning
from driverlab.providers.local import controlplane, outbound
from driverlab.providers.local.addresses import REGISTRY, ClusterAddresses
from driverlab.providers.spec import KUBELET_ROOT, EnvironmentSpec, NodeSpec
from driverlab.toolchain import conda, store, system
from driverlab.toolchain.linking import copy_with_libraries

CONFIG = "/etc/kubernetes"
SOCKET = "/run/containerd/containerd.sock"
CNI_PLUGINS = ("ptp", "host-local", "loopback")
# Without cgroups of its own, crun must not try to make any.
CRUN_WITHOUT_CGROUPS = '#!/bin/sh\nexec crun --cgroup-manager=disabled "$@"\n'


def system_folder(kubernetes: str) -> Path:
    """The /usr of every node."""
    binaries, services = conda.bundle(f"kubernetes-{kubernetes}"), conda.bundle("cluster-services")
    tools = [system.provide(tool) for tool in system.TOOLS]

    def build(folder: Path) -> None:
        for tool in tools:
            for part in ("bin", "lib"):
                shutil.copytree(tool / part, folder / part, dirs_exist_ok=True)
        programs = [binaries / "bin/kubelet", binaries / "bin/kube-proxy", services / "bin/crun"]
        copy_with_libraries(
            [*programs, *(services / "lib/cni" / name for name in CNI_PLUGINS)], folder, [services / "lib"]
        )
        (folder / "bin/crun-without-cgroups").write_text(CRUN_WITHOUT_CGROUPS)
        (folder / "bin/crun-without-cgroups").chmod(0o755)
        for name, entry in shell.shell_entries().items():
            path = folder / name.removeprefix("usr/")
            if name.startswith("usr/") and isinstance(entry, Link) and not os.path.lexists(path):
                path.symlink_to(entry.target)

    recipe = [[path.name for path in (binaries, services, *tools)], CNI_PLUGINS, CRUN_WITHOUT_CGROUPS]
    return store.entry(f"node-{kubernetes}", recipe, build)


def files(
    name: str,
    number: int,
    spec: NodeSpec,
    addresses: ClusterAddresses,
    authority: pki.KeyPair,
    *,
    limits: bool,
    environment: EnvironmentSpec | None = None,
) -> dict[str, str | bytes]:
    address, environment = addresses.node(number), environment or EnvironmentSpec()
    serving = pki.issue(name, signer=authority, hosts=[name, address])
    documents = {
        "kubelet.kubeconfig": controlplane.client_config(authority, addresses, f"system:node:{name}", ["system:nodes"]),
        "kube-proxy.kubeconfig": controlplane.client_config(authority, addresses, "system:kube-proxy", []),
        "kubelet.json": _kubelet(spec, addresses, limits),
        "kube-proxy.json": _kube_proxy(addresses),
    }
    return {
        **{f"{CONFIG}/{file}": json.dumps(document, indent=1) for file, document in documents.items()},
        **{f"/{path}": entry for path, entry in shell.SKELETON.items() if isinstance(entry, bytes)},
        f"/{shell.AUTHORITIES}": Path(certifi.where()).read_bytes(),
        f"{CONFIG}/ca.crt": authority.certificate,
        f"{CONFIG}/kubelet.crt": serving.certificate,
        f"{CONFIG}/kubelet.key": serving.key,
        "/etc/containerd/config.toml": tomli_w.dumps(_containerd(limits)),
        "/etc/cni/net.d/10-driverlab.conflist": json.dumps(_network(addresses.node_pods(number))),
        "/etc/hostname": f"{name}\n",
        "/etc/hosts": f"127.0.0.1 localhost\n{address} {name}\n",
        "/etc/machine-id": f"{uuid.uuid4().hex}\n",
        "/etc/os-release": 'PRETTY_NAME="driverlab node"\n',
        # Nothing answers on loopback, so there the pull of an unknown image fails at once.
        "/etc/resolv.conf": f"nameserver {outbound.RESOLVER if environment.outbound else '127.0.0.1'}\n",
        f"{environment.kubelet_root}/.keep": "",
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


def _kubelet(spec: NodeSpec, addresses: ClusterAddresses, limits: bool) -> dict[str, Any]:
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
        **tuning.kubelet(),
        "featureGates": {**tuning.kubelet()["featureGates"], "KubeletInUserNamespace": True},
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


def _containerd(limits: bool) -> dict[str, Any]:
    options = {"BinaryName": "crun" if limits else "crun-without-cgroups", "NoNewKeyring": True}
    cri = {
        "sandbox_image": shell.PAUSE,
        "restrict_oom_score_adj": True,
        "disable_apparmor": True,
        "disable_cgroup": not limits,
        "disable_hugetlb_controller": True,
        "cni": {"bin_dir": "/usr/bin"},
        "containerd": {
            "discard_unpacked_layers": True,
            "runtimes": {"runc": {"runtime_type": "io.containerd.runc.v2", "options": options}},
        },
        "registry": {"mirrors": {"*": {"endpoint": [f"http://{REGISTRY[0]}:{REGISTRY[1]}"]}}},
    }
    return {"version": 2, "plugins": {"io.containerd.grpc.v1.cri": cri}}


def _network(subnet: str) -> dict[str, Any]:
    # Leases lie in /run, so that a reboot frees them.
    ipam = {"type": "host-local", "subnet": subnet, "routes": [{"dst": "0.0.0.0/0"}], "dataDir": "/run/cni-leases"}
    return {"cniVersion": "1.0.0", "name": "driverlab", "plugins": [{"type": "ptp", "ipam": ipam}]}
