"""The format of component.yaml. Paths in it are relative to the file."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

import pydantic
from pydantic import Field

from driverlab.images.programs import Program
from driverlab.providers.protocol import Capability
from driverlab.providers.spec import Name
from driverlab.yamlfiles import Existing, ExistingOrAddress, FormatOne, Located, Model, Text


def exactly_one(model: Model, *names: str) -> None:
    if sum(getattr(model, name) is not None for name in names) != 1:
        keys = (type(model).model_fields[name].alias or name for name in names)
        raise ValueError(f"give exactly one of {', '.join(keys)}")


class Manifest(Model):
    """A file or folder, written as its path; or a URL with its checksum."""

    path: Existing | None = None
    url: Annotated[str, Field(pattern="^https?://")] | None = None
    sha256: Annotated[Text, Field(pattern="^[0-9a-f]{64}$")] | None = None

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
        description="The chart's folder or archive, an archive's URL, oci://..., or its name in `repo`."
    )
    version: Text | None = Field(None, description="Of a chart that is pulled. The default is the newest.")
    release: Text
    namespace: Text = "default"
    values: dict[str, Any] = {}
    values_files: list[Existing] = []
    set: list[Text] = Field([], description="KEY=VALUE, as Helm's --set takes it.")


class Certificate(Model):
    """A self-signed certificate for a Service. The step sees it in a copy of this file's folder."""

    service: Text
    namespace: Text
    output: Located = Field(description="The folder in which the step expects tls.crt and tls.key.")


class Step(Model):
    when: Annotated[str, Field(pattern=r"^\w+=")] | None = Field(
        None, description="SETTING=VALUE: skip the step otherwise."
    )
    certificate: Certificate | None = None
    manifests: list[Annotated[Manifest, pydantic.BeforeValidator(_manifest, str | Manifest)]] | None = None
    kustomize: ExistingOrAddress | None = Field(None, description="A folder, or a Git address as kustomize takes it.")
    helm: Helm | None = None
    run: Annotated[list[Text], Field(min_length=1)] | None = Field(
        None, description="A command, run in this file's folder with KUBECONFIG set and kubectl and helm on PATH."
    )
    undo: list[Text] | None = Field(None, description="The command that undoes `run`.")
    namespace: Text | None = Field(None, description="For objects that name none. It is created if need be.")

    @pydantic.model_validator(mode="after")
    def _one_way(self) -> Self:
        exactly_one(self, "manifests", "kustomize", "helm", "run")
        if self.certificate and not isinstance(self.kustomize, Path):
            raise ValueError("certificate goes with kustomize, in a folder")
        return self


class Patch(Model):
    """As in a kustomization: a strategic-merge or JSON patch, inline or in a file."""

    patch: str | dict[str, Any] | list[Any] | None = None
    path: Existing | None = None
    target: dict[str, Text] | None = None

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
    programs: list[Program] = Field([], description="Pinned programs from conda-forge, put on PATH.")
    files: dict[str, Located] = Field({}, description="Path in the image: file or folder here.")
    entrypoint: list[Text] | None = None
    user: Text | None = Field(None, description="As a Dockerfile's USER; a pod with runAsNonRoot needs a number.")

    @pydantic.model_validator(mode="after")
    def _one_origin(self) -> Self:
        if len({"archive", "docker", "base"} & self.model_fields_set) > 1:
            raise ValueError("give only one of archive, docker and base")
        return self


class Plugin(Model):
    """Where one of a CSI driver's programs runs."""

    namespace: Text
    selector: Annotated[str, Field(pattern=r"^[\w./ =,-]+$")] = Field(
        description="Its pods' labels, such as app=example."
    )
    container: Text
    socket: str | None = Field(
        None, description="The CSI socket's path in that container, if its arguments do not say."
    )


class CsiVolume(Model):
    """One way to use the driver. ${NAMESPACE} is filled in."""

    name: Name
    volume: dict[str, Any] | None = Field(None, description="A pod's own volume, such as {csi: ...}.")
    claim: dict[str, Any] | None = Field(None, description="A PersistentVolumeClaim's spec.")
    persistent_volume: dict[str, Any] | None = Field(None, description="A PersistentVolume's spec, for the claim.")
    expect_files: list[Text] = []
    needs: list[Capability] = Field([], description="What this volume needs, beyond what the others do.")
    shared: bool = Field(False, description="Its attributes name the storage, so all such volumes show the same data.")
    content: Literal["stable", "changing"] = Field("stable", description="With changing, only names are compared.")

    @pydantic.model_validator(mode="after")
    def _one_way(self) -> Self:
        exactly_one(self, "volume", "claim")
        if self.persistent_volume and not self.claim:
            raise ValueError("persistentVolume goes with claim")
        return self


class Csi(Model):
    driver: Text
    node_plugin: Plugin
    controller: Plugin | None = None
    needs: list[Capability] = Field([], description="What mounting a volume needs, beyond what deploying does.")
    setup: list[Existing] = Field(
        [], description="Applied for each scenario, with ${NAMESPACE} and environment variables."
    )
    volumes: list[CsiVolume] = []
    filesystems: list[Text] = Field([], description="The filesystem types that a claim may ask for, such as xfs.")
    recreate_pods: bool = Field(
        False, description="Pods must be created again after the driver restarts, as with FUSE."
    )

    def whereabouts(self) -> "Csi":
        """Without what only `check` needs."""
        return Csi(driver=self.driver, node_plugin=self.node_plugin, controller=self.controller)


class ComponentFile(Model):
    format: FormatOne
    name: Name
    description: str = ""
    requires: list[str] = Field([], description="Components to deploy first: bundled names, or paths.")
    optional: bool = Field(False, description="Skip its scenarios where its files or images cannot be fetched.")
    needs: list[Capability] = []
    settings: dict[str, Text] = Field({}, description="Defaults for each ${NAME} in manifests, values and commands.")
    install: Annotated[list[Step], Field(min_length=1)]
    patches: list[Patch] = []
    images: dict[str, ImageSource] = Field({}, description="The images that are built here instead of being pulled.")
    deadlines: dict[str, pydantic.PositiveFloat] = Field(
        {}, description="Seconds that this implementation may take: `ready`, `run`, or a name that a scenario asks for."
    )
    csi: Csi | None = None
    known_failures: dict[str, str] = Field({}, description="Rule id, scenario id or glob: why it is expected to fail.")

    @pydantic.field_validator("install")
    @classmethod
    def _known_settings(cls, steps: list[Step], info: pydantic.ValidationInfo) -> list[Step]:
        for name in {step.when.partition("=")[0] for step in steps if step.when} - info.data.get("settings", {}).keys():
            raise ValueError(f"`when` names {name}, which is not under settings")
        return steps
