"""The CSI Node service."""

from grpc import StatusCode

from driverlab.csi import messages
from driverlab.kube import ApiError, KubeError
from runtime.common.serving import Refusal, invalid, require
from runtime.share_driver.following import Follower
from runtime.share_driver.ledger import Volume
from runtime.share_driver.lookups import Lookups
from runtime.share_driver.shares import UnusableShare
from runtime.share_driver.volumes import Volumes

POD_KEYS = ("pod.namespace", "pod.name", "pod.uid", "serviceAccount.name")


def requested_volume(request: messages.NodePublishVolumeRequest) -> Volume:
    require(
        request,
        volume_capability="Volume capability",
        volume_id="Volume ID",
        target_path="Target path",
        volume_context="Volume attributes",
    )
    context = request.volume_context
    namespace, pod, uid, account = (context.get(f"csi.storage.k8s.io/{key}", "") for key in POD_KEYS)
    if not (namespace and pod and uid and account):
        values = f"namespace: {namespace} name: {pod} uid: {uid}, sa: {account}"
        raise invalid(f"Volume attributes missing required set for pod: {values}")
    if context.get("csi.storage.k8s.io/ephemeral", "") not in ("true", ""):
        raise invalid("Non-ephemeral volumes are not served")
    if not request.volume_capability.HasField("mount"):
        raise invalid("only the mount access type is served")
    if not (share := context.get("share", "").strip()):
        raise invalid("the csi driver reference is missing the volumeAttribute 'share'")
    return Volume(request.target_path, share, namespace, pod, uid, account, request.readonly)


class NodeService:
    def __init__(self, node: str, limit: int, lookups: Lookups, volumes: Volumes, follower: Follower) -> None:
        self.node, self.limit = node, limit
        self.lookups, self.volumes, self.follower = lookups, volumes, follower

    def NodeGetInfo(self, _: object) -> messages.NodeGetInfoResponse:
        return messages.NodeGetInfoResponse(node_id=self.node, max_volumes_per_node=self.limit)

    def NodeGetCapabilities(self, _: object) -> messages.NodeGetCapabilitiesResponse:
        return messages.NodeGetCapabilitiesResponse()

    def NodePublishVolume(self, request: messages.NodePublishVolumeRequest) -> messages.NodePublishVolumeResponse:
        volume = requested_volume(request)
        if published := self.volumes.published(volume.target):
            if published != volume:
                raise Refusal(StatusCode.ALREADY_EXISTS, f"{volume.target} is published with other arguments")
            return messages.NodePublishVolumeResponse()
        try:
            content = self.lookups.content(volume.share)
        except UnusableShare as problem:
            raise invalid(str(problem)) from None
        except KubeError as error:
            raise Refusal(StatusCode.INTERNAL, f"cannot read the share {volume.share}: {error}") from None
        self._review(volume)
        try:
            self.volumes.publish(volume, content)
        except OSError as error:
            raise Refusal(StatusCode.INTERNAL, f"failed to mount device: {error}") from None
        # What changed since the lookups above was not applied to this volume, which was unknown then.
        self.follower.recheck(volume.share)
        return messages.NodePublishVolumeResponse()

    def NodeUnpublishVolume(self, request: messages.NodeUnpublishVolumeRequest) -> messages.NodeUnpublishVolumeResponse:
        require(request, volume_id="Volume ID", target_path="Target path")
        published = self.volumes.published(request.target_path)
        self.volumes.unpublish(request.target_path)
        if published:
            self.follower.recheck(published.share)
        return messages.NodeUnpublishVolumeResponse()

    def _review(self, volume: Volume) -> None:
        subject = (
            f"subjectaccessreviews share {volume.share} podNamespace {volume.namespace} "
            f"podName {volume.pod} podSA {volume.account}"
        )
        try:
            if self.lookups.allowed(volume.share, volume.namespace, volume.account):
                return
        except KubeError as error:
            if not (isinstance(error, ApiError) and error.status == 403):
                raise Refusal(StatusCode.INTERNAL, f"{subject} returned error: {error}") from None
        raise Refusal(StatusCode.PERMISSION_DENIED, f"{subject} returned forbidden")
