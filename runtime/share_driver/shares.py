"""What a Share means: which object it points at, and which files that makes."""

import base64
from collections.abc import Collection
from dataclasses import dataclass

from driverlab.kube import Object

GROUP = "projectedresource.storage.openshift.io"
SHARE = f"{GROUP}/v1alpha1/Share"
FOLDERS = {"Secret": "secrets", "ConfigMap": "configmaps"}
_OPERATED = ("kube-apiserver", "kube-controller-manager", "kube-scheduler", "controller-manager", "service-ca")
_OPERATORS = (
    *["apiserver", "authentication", "cloud-credential", "cluster-storage", "config", "console", "etcd"],
    *["kube-storage-version-migrator", "machine-config", *_OPERATED],
)
_OTHERS = ("cluster-csi-drivers", "cluster-version", "image-registry", "machine-api", "sdn", *_OPERATED)
EXCLUDED_NAMESPACES = (
    "kube-system",
    *(f"openshift-{name}-operator" for name in _OPERATORS),
    *(f"openshift-{name}" for name in _OTHERS),
)


class UnusableShare(Exception):
    pass


@dataclass(frozen=True)
class Source:
    kind: str
    namespace: str
    name: str


@dataclass(frozen=True, repr=False)
class Content:
    source: Source
    version: str
    """Names this state of the source. Empty while the source does not exist."""
    files: dict[str, bytes]


def source_of(name: str, share: Object | None, excluded: Collection[str]) -> Source:
    if share is None:
        raise UnusableShare(
            f"the csi driver volumeAttribute 'share' reference had an error: share.{GROUP} \"{name}\" not found"
        )
    backing = share.get("spec", {}).get("backingResource", {})
    source = Source(*(backing.get(key, "").strip() for key in ("kind", "namespace", "name")))
    if source.kind not in FOLDERS:
        raise UnusableShare(f"the share {name} has an invalid backing resource kind {source.kind}")
    for key in ("namespace", "name"):
        if not getattr(source, key):
            raise UnusableShare(f"the share {name} backing resource {key} needs to be set")
        if set(getattr(source, key)) - set("abcdefghijklmnopqrstuvwxyz0123456789-.") or not getattr(source, key).strip(
            "."
        ):
            raise UnusableShare(f"the share {name} has an invalid backing resource {key}")
    if source.namespace in excluded:
        raise UnusableShare(f"the share {name} points into the namespace {source.namespace}, which is excluded")
    return source


def content_of(source: Source, obj: Object | None) -> Content:
    if obj is None:
        return Content(source, "", {})
    plain = obj.get("data") if source.kind == "ConfigMap" else None
    encoded = obj.get("binaryData" if source.kind == "ConfigMap" else "data")
    files = {key: text.encode() for key, text in (plain or {}).items()}
    files |= {key: base64.b64decode(text or "") for key, text in (encoded or {}).items()}
    return Content(source, f"{obj['metadata']['uid'][:8]}-{obj['metadata']['resourceVersion']}", files)
