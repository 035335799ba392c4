"""Shares, their sources, the right to read them, and the pods that do."""

import base64
import secrets
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from driverlab.scenario import Handle, Lab, Object, Pod, Probe, equals, sampled, scenario

COMPONENT = "share-driver"
DRIVER = "csi-driver-projected-resource.openshift.io"
GROUP = "projectedresource.storage.openshift.io"
RBAC = "rbac.authorization.k8s.io"
Data = Mapping[str, str | bytes]


def share_scenario(name: str, title: str, **declaration: Any) -> Callable[..., Any]:
    return scenario(f"share/{name}", title, components=[COMPONENT], **declaration)


def fresh(*keys: str) -> dict[str, str]:
    """Values that nothing else has, so that stale or foreign data cannot pass for them."""
    return {key: secrets.token_hex(12) for key in keys}


@dataclass
class Source:
    """A Secret or a ConfigMap."""

    lab: Lab
    kind: str
    name: str
    namespace: str
    data: Data

    @property
    def handle(self) -> Handle:
        return self.lab.object(self.kind, self.name, self.namespace)

    @property
    def folder(self) -> str:
        return f"{self.kind.lower()}s/{self.namespace}:{self.name}"

    @property
    def files(self) -> dict[str, str | bytes]:
        """What a volume of it must hold."""
        return {f"{self.folder}/{key}": value for key, value in self.data.items()}

    def write(self, data: Data) -> None:
        """Make these its only keys."""
        self.data = data
        plain = {k: v for k, v in data.items() if isinstance(v, str) and self.kind == "ConfigMap"}
        encoded = {
            k: base64.b64encode(v.encode() if isinstance(v, str) else v).decode()
            for k, v in data.items()
            if k not in plain
        }
        content = {"data": encoded} if self.kind == "Secret" else {"data": plain, "binaryData": encoded}
        self.lab.apply(
            {
                "apiVersion": "v1",
                "kind": self.kind,
                "metadata": {"name": self.name, "namespace": self.namespace},
                **content,
            }
        )


def source(
    lab: Lab, name: str, data: Data | None = None, *, kind: str = "Secret", namespace: str | None = None
) -> Source:
    """By default in a namespace other than the consumers': reaching across is what a Share is for."""
    made = Source(lab, kind, name, namespace or another_namespace(lab, "sources"), {})
    made.write(fresh("user", "password") if data is None else data)
    return made


def another_namespace(lab: Lab, name: str) -> str:
    namespace = lab.object("Namespace", lab.unique(name))
    if not lab.api.current(namespace.manifest):
        lab.apply(namespace.manifest)
    return namespace.name


def share(lab: Lab, target: Source, name: str = "share") -> Handle:
    """Create the Share, or point it elsewhere."""
    backing = {"apiVersion": "v1", "kind": target.kind, "namespace": target.namespace, "name": target.name}
    metadata = {"name": lab.unique(name)}
    return lab.apply(
        {"apiVersion": f"{GROUP}/v1alpha1", "kind": "Share", "metadata": metadata, "spec": {"backingResource": backing}}
    )


@dataclass(frozen=True)
class Grant:
    role: Handle
    binding: Handle


def grant(lab: Lab, account: str = "default", name: str = "share", *, group: str | None = None) -> Grant:
    """Let a service account, or a group, get a Share. The Share need not exist."""
    metadata = {"name": lab.unique(f"{name}-{account}")}
    rule = {"apiGroups": [GROUP], "resources": ["shares"], "resourceNames": [lab.unique(name)], "verbs": ["get"]}
    subject = {"kind": "ServiceAccount", "name": account, "namespace": lab.namespace}
    binding = {
        "roleRef": {"apiGroup": RBAC, "kind": "ClusterRole", **metadata},
        "subjects": [{"apiGroup": RBAC, "kind": "Group", "name": group} if group else subject],
    }
    return Grant(
        lab.apply({"apiVersion": f"{RBAC}/v1", "kind": "ClusterRole", "metadata": metadata, "rules": [rule]}),
        lab.apply({"apiVersion": f"{RBAC}/v1", "kind": "ClusterRoleBinding", "metadata": metadata, **binding}),
    )


def service_account(lab: Lab, name: str) -> str:
    return lab.apply({"apiVersion": "v1", "kind": "ServiceAccount", "metadata": {"name": name}}).name


@dataclass(frozen=True)
class Shared:
    """A source, its Share, and the default account's right to it."""

    source: Source
    share: Handle
    grant: Grant

    @property
    def files(self) -> dict[str, str | bytes]:
        return self.source.files


def shared(lab: Lab, name: str = "share", data: Data | None = None) -> Shared:
    secret = source(lab, name, data)
    return Shared(secret, share(lab, secret, name), grant(lab, name=name))


def volume(lab: Lab, name: str = "share") -> Object:
    return {"name": "my-csi-volume", "csi": {"driver": DRIVER, "volumeAttributes": {"share": lab.unique(name)}}}


def consumer(lab: Lab, name: str = "consumer", *, of: str = "share", account: str = "default", **spec: Any) -> Pod:
    """A pod with a Share mounted on /data. It may never start."""
    return lab.pod(name, mounts={"/data": volume(lab, of)}, serviceAccountName=account, **spec)


def reading(lab: Lab, files: Data, name: str = "consumer", **options: Any) -> Pod:
    """A consumer that runs and sees these files."""
    pod = consumer(lab, name, **options)
    sees(lab, pod, files)
    return pod


def sees(lab: Lab, pod: Pod, files: Data) -> None:
    lab.eventually(pod.phase(), equals("Running"))
    lab.eventually(pod.files("/data"), equals(files), within=deadline(lab, "update"))


def becomes(lab: Lab, pod: Pod, files: Data, measure: str | None = None, *, after: str = "update") -> None:
    """The volume comes to hold just these files, within the implementation's deadline for that kind of change."""
    lab.eventually(pod.files("/data"), equals(files), within=deadline(lab, after), measure=measure)


def deadline(lab: Lab, change: str) -> float:
    return lab.component(COMPONENT).deadline(change, 20)


def listing(pod: Pod) -> Probe[str]:
    """Every name in /data, directories and hidden ones too."""
    return pod.output("ls", "-A", "/data")


def allowed(lab: Lab, what: Shared) -> Probe[bool]:
    """The API server's own word on the default account's right."""
    attributes = {"verb": "get", "group": GROUP, "resource": "shares", "name": what.share.name}
    spec = {"user": f"system:serviceaccount:{lab.namespace}:default", "resourceAttributes": attributes}
    review = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview", "metadata": {}, "spec": spec}
    return sampled(
        f"whether the account may get {what.share.name}", lambda: lab.api.create(review)["status"]["allowed"]
    )


def on_node(lab: Lab, pod: Pod) -> Probe[Any]:
    """The volume's files as its node sees them, which needs no API server."""
    node, uid = lab.node(pod.node), pod.field("metadata.uid").now()
    target = f"{node.kubelet_root}/pods/{uid}/volumes/kubernetes.io~csi/my-csi-volume/mount"
    return node.files(target).named(f"the files of {pod.label}'s volume")


def state_on_disk(lab: Lab, name: str) -> Probe[list[str]]:
    """The checksum of each file in the driver's own host paths on a node, less what is mounted there."""
    node, volumes = lab.node(name), lab.component(COMPONENT).plugin_pod(name).field("spec.volumes").now()
    paths = [volume["hostPath"]["path"].rstrip("/") for volume in volumes if "hostPath" in volume]
    kubelets = [node.kubelet_root + part for part in ("", "/pods", "/plugins", "/plugins_registry")]
    own = [path for path in paths if path.startswith(("/var/lib/", node.kubelet_root)) and path not in kubelets]
    script = 'for path; do [ ! -d "$path" ] || find "$path" -xdev -type f -exec md5sum {} +; done'
    checksums = node.output("sh", "-euc", script, "sh", *own)
    return checksums.map(lambda text: sorted(text.splitlines()), f"the driver's files on {name}")
