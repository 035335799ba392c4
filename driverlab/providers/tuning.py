"""Kubernetes settings that shorten its waits and leave its behaviour as it is."""

from typing import Any

KUBELET: dict[str, Any] = {
    "syncFrequency": "2s",
    "nodeStatusUpdateFrequency": "1s",
    "nodeLeaseDurationSeconds": 8,
    "maxPods": 240,
    "registryPullQPS": 0,
    "serializeImagePulls": False,
    "crashLoopBackOff": {"maxContainerRestartPeriod": "1s"},
    "featureGates": {"KubeletCrashLoopBackOffMax": True},
}
# Fewer garbage collections: cores are scarcer than memory, and a cluster here is short-lived.
GO_VARIABLES = {"GOGC": "400"}
CONTROLLER_MANAGER = {
    "kube-api-qps": "200",
    "kube-api-burst": "400",
    "node-monitor-period": "1s",
    "node-monitor-grace-period": "12s",
    "pvclaimbinder-sync-period": "2s",
}
