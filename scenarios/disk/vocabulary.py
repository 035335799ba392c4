"""Named disks in the Cloud Director simulator, the claims on them, and the pods that use them."""

import json
from collections.abc import Callable
from typing import Any
from urllib.parse import urlencode

from driverlab.scenario import (
    CannotObserve,
    Fault,
    Handle,
    Lab,
    Object,
    Pod,
    Probe,
    contains,
    equals,
    sampled,
    scenario,
)

COMPONENT = "disk-driver"
DRIVER = "named-disk.csi.cloud-director.vmware.com"
SIZE = "16Mi"


def disk_scenario(
    name: str, title: str, *, needs: tuple[str, ...] = ("loop", "node-access"), **more: Any
) -> Callable[..., Any]:
    return scenario(f"disk/{name}", title, components=[COMPONENT], needs=needs, **more)


class Cloud:
    """The simulator's levers. Whatever a scenario changes is put back when it ends."""

    def __init__(self, lab: Lab) -> None:
        self.lab, self._simulator = lab, lab.object("Service", "vcd", "vcd-simulator")
        lab.eventually(self.state("the VMs", lambda state: set(lab.nodes) - set(state["vms"])), equals(set()))

    def pull(self, lever: str, **arguments: Any) -> Any:
        path = f"{lever}?{urlencode({'arguments': json.dumps(arguments)})}"
        status, text = self._simulator.request("POST", path, 8080, headers={"X-Control-Token": "simulator"})
        if status != 200:
            raise CannotObserve(f"the simulator answered {status}: {text}")
        return json.loads(text)

    def state(self, description: str, pick: Callable[[Object], Any]) -> Probe[Any]:
        return sampled(f"{description} in the simulator", lambda: pick(self.pull("state")))

    def disks(self, name: str) -> Probe[list[Object]]:
        return self.state(
            f"the disks named {name}", lambda state: [disk for disk in state["disks"] if disk["name"] == name]
        )

    def holders(self, name: str) -> Probe[list[str]]:
        return self.disks(name).map(
            lambda disks: sorted(vm for disk in disks for vm in disk["vms"]), f"the VMs that hold {name}"
        )

    def times_made(self, name: str) -> Probe[int]:
        return self.state(f"how often {name} was made", lambda state: state["made"].count(name))

    def queued(self) -> Probe[list[str]]:
        return self.state(
            "the queued tasks", lambda state: [t["operation"] for t in state["tasks"] if t["status"] == "queued"]
        )

    def make_disk(self, name: str, *, shareable: bool = False) -> str:
        self.pull("create_disk", name=self.lab.unique(name), size_mb=16, shareable=shareable)
        self.lab.eventually(self.times_made(self.lab.unique(name)), equals(1))
        return self.lab.unique(name)

    def expire_tokens(self) -> None:
        Fault(self.lab, "the tokens expire", lambda: self.pull("expire_tokens"), lambda: None).undo()

    def withdraw(self, right: str) -> Fault:
        return self._switch(f"the right '{right}' is withdrawn", "set_right", "granted", False, True, right=right)

    def stall(self, operation: str) -> Fault:
        return self._switch(f"{operation} tasks stall", "stall", "stalled", True, False, operation=operation)

    def fail_next(self, operation: str, status: str = "error") -> Fault:
        return self._switch(
            f"the next {operation} task ends as {status}", "fail_next", "status", status, None, operation=operation
        )

    def remove_vm(self, vm: str) -> Fault:
        return self._switch(f"the VM {vm} is removed", "set_vm", "present", False, True, vm=vm)

    def change_password(self, old: str, new: str) -> Fault:
        return self._switch("the password has changed", "set_password", "password", new, old)

    def _switch(self, text: str, lever: str, key: str, on: Any, off: Any, **fixed: Any) -> Fault:
        return Fault(
            self.lab,
            text,
            lambda: self.pull(lever, **fixed, **{key: on}),
            lambda: self.pull(lever, **fixed, **{key: off}),
        )


def storage_class(lab: Lab, name: str = "disks", *, reclaim: str = "Delete", **parameters: str) -> str:
    header = {"apiVersion": "storage.k8s.io/v1", "kind": "StorageClass", "metadata": {"name": lab.unique(name)}}
    return lab.apply({**header, "provisioner": DRIVER, "reclaimPolicy": reclaim, "parameters": parameters}).name


def claim_spec(class_name: str, mode: str = "ReadWriteOnce") -> Object:
    return {"storageClassName": class_name, "accessModes": [mode], "resources": {"requests": {"storage": SIZE}}}


def claim(lab: Lab, name: str, class_name: str, mode: str = "ReadWriteOnce", **spec: Any) -> Handle:
    header = {"apiVersion": "v1", "kind": "PersistentVolumeClaim", "metadata": {"name": name}}
    return lab.apply({**header, "spec": {**claim_spec(class_name, mode), **spec}})


def static_claim(lab: Lab, name: str, disk: str, mode: str = "ReadWriteOnce") -> Handle:
    attributes = {"busType": "SCSI", "busSubType": "VirtualSCSI", "filesystem": "ext4", "storageProfile": "standard"}
    source = {"driver": DRIVER, "volumeHandle": disk, "fsType": "ext4", "volumeAttributes": attributes}
    spec = {"accessModes": [mode], "capacity": {"storage": SIZE}, "csi": source}
    lab.apply({"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": lab.unique(name)}, "spec": spec})
    return claim(lab, name, "", mode, volumeName=lab.unique(name))


def disk_name(made: Handle) -> str:
    """What a claim's disk is called, or will be."""
    return f"pvc-{made.field('metadata.uid').now()}"


def is_bound(lab: Lab, made: Handle, measure: str | None = None) -> str:
    lab.eventually(made.field("status.phase"), equals("Bound"), within=30, measure=measure)
    return disk_name(made)


def user(lab: Lab, name: str, made: Handle, **spec: Any) -> Pod:
    """A pod with the claim on /data. It may never start."""
    return lab.pod(name, mounts={"/data": {"persistentVolumeClaim": {"claimName": made.name}}}, **spec)


def running(lab: Lab, pod: Pod, measure: str | None = None) -> Pod:
    lab.eventually(pod.phase(), equals("Running"), within=45, measure=measure)
    return pod


def write(pod: Pod) -> str:
    """Put random data on the disk, and return its checksum."""
    script = "head -c 1000000 /dev/urandom >/data/blob && sync /data/blob /data && md5sum /data/blob"
    return pod.run("sh", "-c", script).text


def holds(lab: Lab, pod: Pod, checksum: str) -> None:
    lab.expect(pod.output("sh", "-c", "md5sum /data/blob 2>&1 || :"), contains(checksum))


def gone(lab: Lab, *handles: Handle) -> None:
    lab.delete(*handles)
    for handle in handles:
        lab.eventually(handle.exists(), equals(False), within=30)


def disk_mounts(lab: Lab, node: str, device: str) -> Probe[list[Object]]:
    return (
        lab.node(node)
        .mounts()
        .map(lambda mounts: [m for m in mounts if m["source"] == device], f"the mounts of {device} on {node}")
    )


def device_of(pod: Pod) -> str:
    return pod.run("grep", " /data ", "/proc/mounts").text.split()[0]
