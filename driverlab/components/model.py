"""The format of component.yaml. Paths in it are relative to the file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field

from driverlab.images.programs import Program
from driverlab.providers.protocol import Capability
from driverlab.providers.spec import Name, Sizes
from driverlab.toolchain.bootstrap import Package
from driverlab.yamlfiles import Existing, ExistingOrAddress, FormatOne, Located, Model, Text


def exactly_one(model: Model, *names: str) -> None:
    if sum(getattr(model, name) is not None for name in names) != 1:
        keys = (type(model).model_fields[name].alias or name for name in names)
        raise ValueError(f"give exactly one of {', '.join(keys)}")


class Manifest(Model):
    """A file or directory, written as its path; or a URL with its checksum."""

    path: Existing | None = Field(None, description="A file or a directory.")
    url: Annotated[str, Field(pattern="^https?://")] | None = Field(None, description="A file to download.")
    sha256: Annotated[Text, Field(pattern="^[0-9a-f]{64}$")] | None = Field(
        None, description="The download's checksum."
    )

    @pydantic.model_validator(mode="after")
    def _complete(self) -> Self:
        exactly_one(self, "path", "url")
        if self.url and not self.sha256:
            raise ValueError("a URL needs its checksum: write {url: ..., sha256: ...}")
        return self


def _manifest(value: Any) -> Any:
    return value if isinstance(value, dict | Manifest) else {"url" if "://" in str(value) else "path": value}


class Helm(Model):
    repo: Annotated[str, Field(pattern="^https?://")] | None = Field(None, description="A chart repository's URL.")
    chart: ExistingOrAddress = Field(
        description="The chart's directory or archive, an archive's URL, oci://..., or its name in `repo`."
    )
    version: Text | None = Field(None, description="Of a chart that is pulled. The default is the newest.")
    release: Text = Field(description="The release's name.")
    namespace: Text = Field("default", description="The release's namespace. It is created if need be.")
    values: dict[str, Any] = Field({}, description="The chart's values.")
    values_files: list[Existing] = Field([], description="Files of values.")
    set: list[Text] = Field([], description="KEY=VALUE, as Helm's --set takes it.")
    set_from_env: dict[str, Annotated[str, Field(pattern=r"^\w+$")]] = Field(
        {}, description="A key as --set takes it: the environment variable that holds its secret value."
    )


class Certificate(Model):
    """A self-signed certificate for a Service. The step sees it in a copy of this file's directory."""

    service: Text = Field(description="The Service's name.")
    namespace: Text = Field(description="The Service's namespace.")
    output: Located = Field(description="The directory in which the step expects tls.crt and tls.key.")


class Step(Model):
    when: Annotated[str, Field(pattern=r"^\w+=")] | None = Field(
        None, description="SETTING=VALUE: skip the step otherwise."
    )
    certificate: Certificate | None = Field(
        None, description="For `kustomize`: a new tls.crt and tls.key to build it with."
    )
    manifests: list[Annotated[Manifest, pydantic.BeforeValidator(_manifest, str | Manifest)]] | None = Field(
        None, description="Files, directories or downloads to apply."
    )
    kustomize: ExistingOrAddress | None = Field(
        None, description="A directory, or a Git address as kustomize takes it."
    )
    helm: Helm | None = Field(None, description="A chart to install.")
    run: Annotated[list[Text], Field(min_length=1)] | None = Field(
        None, description="A command, run in this file's directory with KUBECONFIG set and kubectl and helm on PATH."
    )
    undo: list[Text] | None = Field(None, description="The command that undoes `run`.")
    namespace: Text | None = Field(None, description="For objects that name none. It is created if need be.")

    @pydantic.model_validator(mode="after")
    def _one_way(self) -> Self:
        exactly_one(self, "manifests", "kustomize", "helm", "run")
        if self.certificate and not isinstance(self.kustomize, Path):
            raise ValueError("certificate goes with kustomize, in a directory")
        return self


class Patch(Model):
    """As in a kustomization: a strategic-merge or JSON patch, inline or in a file."""

    patch: str | dict[str, Any] | list[Any] | None = Field(None, description="The patch itself.")
    path: Existing | None = Field(None, description="A file that holds it.")
    target: dict[str, Text] | None = Field(None, description="Which objects it changes, such as their kind and name.")

    @pydantic.model_validator(mode="after")
    def _one_way(self) -> Self:
        exactly_one(self, "patch", "path")
        return self


class ImageSource(Model):
    binary: Located | None = Field(None, description="A Linux program: it goes on PATH and is the entrypoint.")
    archive: Located | None = Field(None, description="A whole image, as `docker save` writes it or as an OCI archive.")
    docker: str | None = Field(None, description="The name of an image in the local Docker engine.")
    build: Annotated[list[Text], Field(min_length=1)] | None = Field(
        None, description="The command that makes what the image is made from. Run if that is missing, or by `build`."
    )
    base: str = Field("busybox", description="busybox (a shell and a real mount), python, or an image to pull.")
    programs: list[Program] = Field(
        [], description="Put on PATH: e2fsprogs, coredns, traefik, or a conda-forge NAME=VERSION."
    )
    packages: list[Package] = Field(
        [], description="Debian's packages, with their dependencies. With them the base is Debian 13."
    )
    files: dict[str, Located] = Field({}, description="Path in the image: file or directory here.")
    entrypoint: list[Text] | None = Field(None, description="As a Dockerfile's ENTRYPOINT.")
    user: Text | None = Field(None, description="As a Dockerfile's USER; a pod with runAsNonRoot needs a number.")
    env: dict[Annotated[str, Field(pattern="^[^=]+$")], Text] = Field({}, description="As a Dockerfile's ENV.")
    workdir: Annotated[str, Field(pattern="^/")] | None = Field(None, description="As a Dockerfile's WORKDIR.")

    @pydantic.model_validator(mode="after")
    def _one_origin(self) -> Self:
        if len({"archive", "docker", "base", "packages"} & self.model_fields_set) > 1:
            raise ValueError("give only one of archive, docker, base and packages")
        return self


class Plugin(Model):
    """Where one of a CSI driver's programs runs."""

    namespace: Text = Field(description="Its pods' namespace.")
    selector: Annotated[str, Field(pattern=r"^[\w./ =,-]+$")] = Field(
        description="Its pods' labels, such as app=example."
    )
    container: Text = Field(description="The container that serves the CSI socket.")
    socket: str | None = Field(
        None, description="The CSI socket's path in that container, if its arguments do not say."
    )


class CsiVolume(Model):
    """One way to use the driver. ${NAMESPACE}, settings and environment variables are filled in."""

    name: Name = Field(description="It ends the scenarios' ids, as in contract/mount:NAME.")
    volume: dict[str, Any] | None = Field(None, description="A pod's own volume, such as {csi: ...}.")
    claim: dict[str, Any] | None = Field(None, description="A PersistentVolumeClaim's spec.")
    persistent_volume: dict[str, Any] | None = Field(None, description="A PersistentVolume's spec, for the claim.")
    expect_files: list[Text] = Field([], description="Files that must appear in the volume.")
    needs: list[Capability] = Field([], description="What this volume needs, beyond what the others do.")
    shared: bool = Field(False, description="Its attributes name the storage, so all such volumes show the same data.")
    content: Literal["stable", "changing"] = Field("stable", description="With changing, only names are compared.")

    @pydantic.model_validator(mode="after")
    def _one_way(self) -> Self:
        exactly_one(self, "volume", "claim")
        if self.persistent_volume and not self.claim:
            raise ValueError("persistentVolume goes with claim")
        return self


class Backend(Model):
    """The storage system behind a driver."""

    addresses: list[Annotated[str, Field(pattern=r"^[\w.:/\[\]-]+:\d{1,5}$")]] = Field(
        [], description="HOST:PORT of its API; HOST may be a network. Default: all but DNS and the API server."
    )
    command: Annotated[list[Text], Field(min_length=1)] | None = Field(
        None, description="Prints a line for each volume, snapshot and attachment. Default: ListVolumes, ListSnapshots."
    )


class Csi(Model):
    driver: Text = Field(description="The CSIDriver's name.")
    node_plugin: Plugin = Field(description="Where the node plugin runs.")
    controller: Plugin | None = Field(None, description="Where the controller runs, if there is one.")
    needs: list[Capability] = Field([], description="What mounting a volume needs, beyond what deploying does.")
    setup: list[Existing] = Field(
        [], description="Applied for each scenario, with ${NAMESPACE} and environment variables."
    )
    volumes: list[CsiVolume] = Field(
        [], description="Sample volumes. Each scenario of the contract runs once for each."
    )
    filesystems: list[Text] = Field([], description="The filesystem types that a claim may ask for, such as xfs.")
    backend: Backend = Field(Backend(), description="Where its storage system is, and how to list what that holds.")
    recreate_pods: bool = Field(
        False, description="Pods must be created again after the driver restarts, as with FUSE."
    )

    def whereabouts(self) -> "Csi":
        """Without what only `check` needs."""
        return Csi(driver=self.driver, node_plugin=self.node_plugin, controller=self.controller)


class WebhookSample(Model):
    """An object to send through the webhook. ${NAMESPACE} and the settings are filled in."""

    name: Name = Field(description="What findings call it, and the object's name if it has none.")
    object: dict[str, Any] | None = Field(None, description="The object itself.")
    path: Existing | None = Field(None, description="A file that holds the object.")
    expect: dict[str, Any] | None = Field(
        None, description="A part of the admitted object. A null is a field that must be gone."
    )
    denied: bool = Field(False, description="The webhook must deny it.")

    @pydantic.model_validator(mode="after")
    def _one_way(self) -> Self:
        exactly_one(self, "object", "path")
        if self.object is not None and not {"apiVersion", "kind"} <= self.object.keys():
            raise ValueError("object needs apiVersion and kind")
        if self.denied and self.expect:
            raise ValueError("give only one of expect and denied")
        return self


class Webhook(Model):
    """What the admission contract cannot infer."""

    configurations: list[Text] = Field([], description="Their names, if a script or the webhook itself makes them.")
    setup: list[Existing] = Field([], description="Objects that the samples need, applied for each scenario.")
    samples: list[WebhookSample] = Field([], description="Objects that it changes or denies.")


HostPath = Annotated[str, Field(pattern="^/")]


class NodeInstaller(Model):
    """What the chart contract cannot infer."""

    paths: list[HostPath] = Field([], description="Where it writes on a node, beyond its writable hostPath volumes.")
    may_stay: list[Text] = Field(
        [], description="What an uninstall may leave: globs of a node's paths, of Kind/name, or of label/KEY."
    )
    host_files: dict[HostPath, str] = Field({}, description="The host's own files, put on each node beforehand.")
    upgrade: dict[str, Any] = Field({}, description="The Helm values that an upgrade changes.")
    values: dict[str, list[Any]] = Field({}, description="A value's dotted path: valid settings to try for it.")


class Nodes(Model):
    """What each node must have before the component is installed."""

    packages: list[Package] = Field([], description="Debian's packages. With them, nodes are virtual machines.")
    spare_disks: Sizes = Field([], description="The size of each blank disk.")
    prepare: Text = Field("", description="A shell script, run once on each node. $SPARE_DISKS lists those disks.")


class ComponentFile(Model):
    format: FormatOne = Field(description="The version of this format.")
    name: Name = Field(description="The component's name.")
    description: str = Field("", description="One line about it.")
    requires: list[str] = Field([], description="Components to deploy first: bundled names, or paths.")
    optional: bool = Field(False, description="Skip its scenarios where its files or images cannot be fetched.")
    needs: list[Capability] = Field([], description="What it needs of the nodes. The lightest that have it are made.")
    nodes: Nodes = Field(Nodes(), description="Packages, disks and a script for each node.")
    settings: dict[str, Text] = Field({}, description="Defaults for each ${NAME} in manifests, values and commands.")
    install: Annotated[list[Step], Field(min_length=1)] = Field(
        description="Steps, in order. Each is ready before the next begins."
    )
    patches: list[Patch] = Field([], description="Changes to the objects that the steps install.")
    images: dict[str, ImageSource] = Field({}, description="The images that are built here instead of being pulled.")
    deadlines: dict[str, pydantic.PositiveFloat] = Field(
        {},
        description="Seconds for `ready` (180), `run`, `volume` (45), or a name that a scenario asks for.",
    )
    csi: Csi | None = Field(None, description="For a CSI driver: where it runs, and how to use it.")
    webhook: Webhook | None = Field(None, description="For an admission webhook: what to send it.")
    installer: NodeInstaller | None = Field(
        None, description="For a chart or a node installer: what it may leave, and more."
    )
    contracts: list[Existing] = Field([], description="Python files with operations and rules of your own.")
    known_failures: dict[str, str] = Field({}, description="Rule id, scenario id or glob: why it is expected to fail.")

    @pydantic.field_validator("install")
    @classmethod
    def _known_settings(cls, steps: list[Step], info: pydantic.ValidationInfo) -> list[Step]:
        for name in {step.when.partition("=")[0] for step in steps if step.when} - info.data.get("settings", {}).keys():
            raise ValueError(f"`when` names {name}, which is not under settings")
        return steps
