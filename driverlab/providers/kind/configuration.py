"""What kind is asked to make."""

from typing import Any

import yaml

from driverlab.errors import UsageError
from driverlab.providers import tuning
from driverlab.providers.hubs import KCP_PORT, PLAIN_HUB_FLAGS
from driverlab.providers.kind.cluster import KindCluster
from driverlab.providers.protocol import SHARED_FOLDER
from driverlab.providers.spec import EnvironmentSpec

# From the releases of kind 0.33 (1.37), 0.32 (1.36) and 0.31. The first is the default.
NODE_IMAGES = {
    "1.37": "kindest/node:v1.37.0@sha256:a1ed56cfb0e7b93589bdf97c8cd566405a265939e3620fc4f5de89adff580ae5",
    "1.36": "kindest/node:v1.36.1@sha256:3489c7674813ba5d8b1a9977baea8a6e553784dab7b84759d1014dbd78f7ebd5",
    "1.35": "kindest/node:v1.35.0@sha256:452d707d4862f52530247495d180205e029056831160e22870e37e3f6c1ac31f",
    "1.34": "kindest/node:v1.34.3@sha256:08497ee19eace7b4b5348db5c6a1591d7752b164530a36f855cb0f2bdcbadd48",
    "1.33": "kindest/node:v1.33.7@sha256:d26ef333bdb2cbe9862a0f7c3803ecc7b4303d8cea8e814b481b09949d353040",
    "1.32": "kindest/node:v1.32.11@sha256:5fc52d52a7b9574015299724bd68f183702956aa4a2116ae75a63cb574b35af8",
}


def with_version(spec: EnvironmentSpec) -> EnvironmentSpec:
    """Return the spec with the newest version, unless it names a version or an image."""
    is_open = not (spec.node_image or spec.k8s_release or "k8s" in spec.model_fields_set)
    return spec.model_copy(update={"k8s": next(iter(NODE_IMAGES))}) if is_open else spec


def node_image(spec: EnvironmentSpec) -> str:
    if spec.node_image:
        return spec.node_image
    if not spec.k8s_release and spec.k8s in NODE_IMAGES:
        return NODE_IMAGES[spec.k8s]
    if spec.k8s_release and not spec.kubernetes.folder:
        return f"kindest/node:v{spec.k8s_release}"
    # kind publishes images for only some of the releases, so the latest cannot be assumed.
    raise UsageError(
        f"driverlab has no kind image for Kubernetes {spec.k8s_release or spec.k8s}.",
        f"Give --node-image, an exact version that has a kindest/node image, or one of {', '.join(NODE_IMAGES)}.",
    )


def describe(cluster: KindCluster) -> dict[str, Any]:
    spec, shared = cluster.record.spec, cluster.record.folder / "shared"
    index = spec.servers.index(cluster.name)
    control_plane: dict[str, Any] = {"role": "control-plane"}
    if spec.has_kcp and index == 0:
        control_plane["extraPortMappings"] = [{"containerPort": KCP_PORT, "listenAddress": "127.0.0.1"}]
    alone = {"leader-elect": "false"}
    patches = [
        {"kind": "KubeletConfiguration", **tuning.kubelet(spec.k8s)},
        {
            "kind": "ClusterConfiguration",
            "controllerManager": {
                "extraArgs": {**alone, **tuning.controller_manager(), **({} if cluster.workers else PLAIN_HUB_FLAGS)}
            },
            "scheduler": {"extraArgs": alone},
        },
    ]
    worker = {"role": "worker", "extraMounts": [{"hostPath": str(shared), "containerPath": SHARED_FOLDER}]}
    return {
        "kind": "Cluster",
        "apiVersion": "kind.x-k8s.io/v1alpha4",
        "networking": {
            "apiServerAddress": "127.0.0.1",
            "podSubnet": f"10.{64 + index}.0.0/16",
            "serviceSubnet": f"10.{96 + index}.0.0/16",
        },
        "kubeadmConfigPatches": [yaml.safe_dump(patch) for patch in patches],
        "nodes": [control_plane, *[worker] * len(cluster.workers)],
    }
