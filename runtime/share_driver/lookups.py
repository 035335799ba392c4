"""What the driver asks the API server. Every answer is fresh: watches only say when to ask again."""

from collections.abc import Collection

from driverlab.kube import Client, Unreachable
from runtime.common import events
from runtime.share_driver.ledger import Volume
from runtime.share_driver.shares import GROUP, SHARE, Content, content_of, source_of


class Lookups:
    def __init__(self, api: Client, excluded: Collection[str]) -> None:
        self.api, self.excluded = api, excluded

    def require_settled(self) -> None:
        """An API server that has just started denies everything until it has loaded the RBAC objects."""
        if self.api.send("GET", "/readyz/informer-sync").status >= 500:
            raise Unreachable("the API server is still starting")

    def content(self, share: str) -> Content:
        source = source_of(share, self.api.get(SHARE, share), self.excluded)
        return content_of(source, self.api.get(f"v1/{source.kind}", source.name, source.namespace))

    def allowed(self, share: str, namespace: str, account: str) -> bool:
        groups = ["system:serviceaccounts", f"system:serviceaccounts:{namespace}", "system:authenticated"]
        # With no namespace in the review, a namespace's administrator cannot grant this to themselves.
        review = {
            "user": f"system:serviceaccount:{namespace}:{account}",
            "groups": groups,
            "resourceAttributes": {"verb": "get", "group": GROUP, "resource": "shares", "name": share},
        }
        kind = {"apiVersion": "authorization.k8s.io/v1", "kind": "SubjectAccessReview"}
        return bool(self.api.create({**kind, "metadata": {}, "spec": review})["status"]["allowed"])

    def warn(self, volume: Volume, reason: str, message: str) -> None:
        pod = {"kind": "Pod", "metadata": {"namespace": volume.namespace, "name": volume.pod, "uid": volume.pod_uid}}
        events.warn(self.api, pod, reason, message)
