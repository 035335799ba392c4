"""Benchmarks that need a cluster. Each only measures: `./inv bench` reads the measurements."""

import os
import statistics
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from driverlab.scenario import Lab, Pod, equals, scenario
from scenarios.share import vocabulary as share
from scenarios.webhook import vocabulary as webhook


def percentiles(lab: Lab, name: str, samples: list[float]) -> None:
    lab.measure(f"{name} median", statistics.median(samples))
    lab.measure(f"{name} p99", statistics.quantiles(samples, n=100, method="inclusive")[98])


def start_pods(lab: Lab, count: int, node: str | None = None) -> list[Pod]:
    with ThreadPoolExecutor(4) as pool:
        pods = list(
            pool.map(lambda n: share.consumer(lab, f"pod-{n}", **({"nodeName": node} if node else {})), range(count))
        )
    running = lab.objects("Pod").map(lambda found: sum(pod["status"].get("phase") == "Running" for pod in found))
    lab.eventually(running, equals(count), within=600)
    return pods


def end_pods(lab: Lab) -> None:
    """So that their ending does not weigh on the next measurement."""
    for pod in lab.api.select("Pod", lab.namespace):
        lab.api.delete(pod)
    lab.eventually(lab.objects("Pod").map(len), equals(0), within=600)


@pytest.mark.parametrize("count", [1, 100])
@scenario("bench/revocation", "From deleting the binding until every volume is empty", components=[share.COMPONENT])
def test_revocation(lab: Lab, count: int) -> None:
    grant, node = share.shared(lab).grant, lab.node(lab.nodes[count > 1])
    start_pods(lab, count, node.name)
    machine, samples = lab.cluster.node(node.name), []
    pattern = f"/var/lib/kubelet/pods/*/volumes/*csi/*/mount/secrets/{lab.namespace}*"
    # Watched on the node, so that the harness's own sampling is not what is measured.
    for _ in range(30):
        machine.check("sh", "-c", f"until set -- {pattern}; [ $# = {count} -a -e $1 ]; do usleep 5000; done")
        began = time.monotonic()
        lab.delete(grant.binding)
        machine.check("sh", "-c", f"while set -- {pattern}; [ \"$1\" != '{pattern}' ]; do usleep 2000; done")
        samples.append(time.monotonic() - began)
        share.grant(lab)
    percentiles(lab, "revocation", samples)

    process = "$(ps -o pid,args | awk '/[r]untime.share_driver/ {print $1}')"
    peak = machine.check("sh", "-c", f"grep VmHWM /proc/{process}/status").split()[1]
    lab.note(f"the driver's peak memory is {int(peak) >> 10} MiB")
    # From the new process's birth until it has taken up its volumes and opened its socket.
    socket = "/var/lib/kubelet/plugins/share-driver/behind/csi.sock"
    machine.check("rm", socket)
    lab.component(share.COMPONENT).kill(node.name)
    opened = f"until [ -S {socket} ]; do usleep 5000; done; cut -d' ' -f1 /proc/uptime"
    uptime, born = machine.check("sh", "-c", f"{opened}; cut -d' ' -f22 /proc/{process}/stat").split()
    lab.measure("driver start", float(uptime) - int(born) / os.sysconf("SC_CLK_TCK"))
    end_pods(lab)


@scenario("bench/webhook", "A pod's creation with the webhook on and off", components=[webhook.webhook()])
def test_webhook(lab: Lab) -> None:
    webhook.is_working(lab)
    pod = lab.pod_manifest("pod", mounts={"/data": share.volume(lab)})
    # The API server does not call the webhook for kube-system. A dry run passes admission, and starts no pod.
    sides = {"on": pod, "off": {**pod, "metadata": {"name": "pod", "namespace": "kube-system"}}}
    samples: dict[str, list[float]] = {side: [] for side in sides}
    for _ in range(1000):
        for side, manifest in sides.items():
            began = time.monotonic()
            lab.preview(manifest)
            samples[side].append(time.monotonic() - began)
    for side, seconds in samples.items():
        percentiles(lab, side, seconds)


@pytest.mark.parametrize("count", [20, 200])
@scenario("bench/pods", "Starting pods with a volume each", components=[share.COMPONENT])
def test_pods(lab: Lab, count: int) -> None:
    share.shared(lab)
    began = time.monotonic()
    start_pods(lab, count)
    lab.measure("start", time.monotonic() - began)
    end_pods(lab)
