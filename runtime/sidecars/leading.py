"""Leader election by a Lease, so that one of several replicas calls its driver."""

import os
import re
import socket
import threading
import time
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from driverlab.kube import Client, KubeError

LEASE_SECONDS, RETRY_SECONDS = 15, 3
NAMESPACE = Path("/var/run/secrets/kubernetes.io/serviceaccount/namespace")


def become_leader(api: Client, name: str, namespace: str, ending: threading.Event) -> None:
    """Return as the leader, or when asked to end. The program exits if it loses the lease."""
    name, namespace = re.sub("[^a-z0-9-]", "-", name.lower()), namespace or NAMESPACE.read_text()
    while not _renew(api, name, namespace) and not ending.wait(RETRY_SECONDS):
        pass

    def keep() -> None:
        renewed = time.monotonic()
        while time.monotonic() - renewed < LEASE_SECONDS:
            time.sleep(RETRY_SECONDS)
            renewed = time.monotonic() if _renew(api, name, namespace) else renewed
        os._exit(1)

    threading.Thread(target=keep, daemon=True).start()


def _renew(api: Client, name: str, namespace: str) -> bool:
    now, me = datetime.now(UTC), socket.gethostname()
    spec = {"holderIdentity": me, "leaseDurationSeconds": LEASE_SECONDS, "renewTime": f"{now:%Y-%m-%dT%H:%M:%S.%fZ}"}
    lease = {
        "apiVersion": "coordination.k8s.io/v1",
        "kind": "Lease",
        "metadata": {"name": name, "namespace": namespace},
    }
    with suppress(KubeError):
        if not (held := api.current(lease)):
            return bool(api.create({**lease, "spec": spec}))
        age = (now - datetime.fromisoformat(held["spec"]["renewTime"])).total_seconds()
        if held["spec"]["holderIdentity"] == me or age > LEASE_SECONDS:
            # An update, which is all that the stock sidecars' roles allow.
            return bool(
                api.request("PUT", api.path("coordination.k8s.io/v1/Lease", name, namespace), held | {"spec": spec})
            )
    return False
