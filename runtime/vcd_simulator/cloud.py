"""The simulated cloud's state and rules: disks, VMs, and the tasks that change them."""

import json
import os
import threading
import time
import uuid
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from runtime.common import durable

FORMAT = 1
SILENT_SECONDS = 20
PROFILES = ("standard", "fast")
DISKS_PER_VM = 15
TASK_SECONDS = 0.1


class Refused(Exception):
    def __init__(self, status: int, code: str, message: str) -> None:
        super().__init__(message)
        self.status, self.code = status, code


def forbidden(what: str) -> Refused:
    """The real one does not tell what is gone from what is hidden."""
    return Refused(403, "ACCESS_TO_RESOURCE_IS_FORBIDDEN", what)


def new_id() -> str:
    return str(uuid.uuid4())


@dataclass
class Disk:
    name: str
    size_mb: int
    shareable: bool = False
    profile: str = PROFILES[0]
    bus_type: str = "6"
    bus_sub_type: str = "VirtualSCSI"
    id: str = field(default_factory=new_id)
    uuid: str = field(default_factory=new_id)
    ready: bool = False
    vms: list[str] = field(default_factory=list)


@dataclass
class Task:
    operation: str
    disk: str
    vm: str = ""
    id: str = field(default_factory=new_id)
    status: str = "queued"
    error: str = ""
    began: float = field(default_factory=time.time)
    size_mb: int = 0

    @property
    def open(self) -> bool:
        return self.status in ("queued", "running")


class Cloud:
    """Every method is called with `changed` held."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.changed = folder, threading.Condition()
        self.stalled: set[str] = set()
        self.failing: dict[str, str] = {}
        self.plugged: dict[str, set[str]] = {}
        """The disks that each VM's agent last reported."""
        self.heard: dict[str, float] = {}
        """When that was."""
        self._started = time.monotonic()
        (folder / "disks").mkdir(parents=True, exist_ok=True)
        saved: dict[str, Any] = {
            "format": FORMAT,
            "disks": [],
            "tasks": [],
            "vms": {},
            "removed": [],
            "made": [],
            "entities": {},
        }
        if (folder / "state.json").exists():
            saved = json.loads((folder / "state.json").read_bytes())
        if saved["format"] != FORMAT:
            raise ValueError(f"{folder}/state.json has an unknown format")
        self.disks = {disk["id"]: Disk(**disk) for disk in saved["disks"]}
        self.tasks = {task["id"]: Task(**task) for task in saved["tasks"]}
        self.vms: dict[str, str] = saved["vms"]
        self.removed: list[str] = saved["removed"]
        self.made: list[str] = saved["made"]
        self.entities: dict[str, dict[str, Any]] = saved["entities"]

    def export(self) -> dict[str, Any]:
        listed = {"disks": list(map(asdict, self.disks.values())), "tasks": list(map(asdict, self.tasks.values()))}
        return {
            "format": FORMAT,
            **listed,
            "vms": self.vms,
            "removed": self.removed,
            "made": self.made,
            "entities": self.entities,
        }

    def commit(self) -> None:
        durable.write(self.folder / "state.json", json.dumps(self.export()).encode())
        self.changed.notify_all()

    def open_tasks(self, disk: Disk) -> list[Task]:
        return [task for task in self.tasks.values() if task.disk == disk.id and task.open]

    def create(self, disk: Disk) -> Task:
        """Names need not be unique, so a caller that does not look first gets a second disk."""
        if disk.size_mb < 1 or not disk.name or disk.profile not in PROFILES:
            raise Refused(400, "BAD_REQUEST", "A disk needs a name, a positive size and a storage profile of its VDC.")
        self.disks[disk.id] = disk
        return self.begin("create", disk)

    def begin(self, operation: str, disk: Disk, vm: str = "", *, size_mb: int = 0) -> Task:
        if self.open_tasks(disk):
            raise Refused(400, "BUSY_ENTITY", f"The disk {disk.name} is busy completing an operation.")
        problems = {
            "delete": disk.vms and "is attached to a VM",
            "resize": (disk.vms and "is attached to a VM") or (size_mb < disk.size_mb and "cannot shrink"),
            "detach": vm not in disk.vms and f"is not attached to {vm}",
            "attach": (vm in disk.vms or (disk.vms and not disk.shareable))
            and f"is attached to {', '.join(disk.vms)} already",
        }
        if operation == "attach" and len(self.wanted_on(vm)) >= DISKS_PER_VM:
            problems["attach"] = f"does not fit: {vm} has no free slot"
        if problem := problems.get(operation):
            raise Refused(400, "BAD_REQUEST", f"The disk {disk.name} {problem}.")
        task = Task(operation, disk.id, vm, size_mb=size_mb)
        self.tasks[task.id] = task
        self.commit()
        return task

    def _has_taken_effect(self, task: Task, disk: Disk) -> bool:
        """A VM whose agent has gone silent is powered off, and a hypervisor takes a disk from such a one unasked."""
        if task.operation == "detach" and time.monotonic() - self.heard.get(task.vm, self._started) > SILENT_SECONDS:
            return True
        return task.vm in self.plugged and (disk.uuid in self.plugged[task.vm]) == (task.operation == "attach")

    def wanted_on(self, vm: str) -> list[str]:
        """The hardware ids of the disks that the VM is to have, counting the tasks under way."""
        moving = {
            task.disk: task.operation for task in self.tasks.values() if task.vm == vm and task.status == "running"
        }
        return sorted(
            d.uuid for d in self.disks.values() if moving.get(d.id) == "attach" or (vm in d.vms and d.id not in moving)
        )

    def remove_vm(self, vm: str) -> None:
        self.vms.pop(vm, None)
        self.removed.append(vm)
        for disk in self.disks.values():
            disk.vms = [other for other in disk.vms if other != vm]
        self.fail_tasks(vm, "The VM was deleted.")

    def fail_tasks(self, vm: str, why: str) -> None:
        for task in self.tasks.values():
            if task.vm == vm and task.open:
                task.status, task.error = "error", why
        self.commit()

    def advance(self) -> None:
        for task in [task for task in self.tasks.values() if task.open]:
            before = task.status
            if before == "queued" and task.operation not in self.stalled and time.time() - task.began > TASK_SECONDS:
                task.status = self.failing.pop(task.operation, "running")
                task.error = "The simulator was told to fail this task." if task.status == "error" else ""
                if task.status != "running" and task.operation == "create":
                    del self.disks[task.disk]
            if task.status == "running" and self._carry_out(task, self.disks[task.disk]):
                task.status = "success"
            if task.status != before:
                self.commit()

    def _carry_out(self, task: Task, disk: Disk) -> bool:
        image = self.folder / "disks" / disk.uuid
        if task.operation == "create":
            with image.open("ab") as file:
                file.truncate(disk.size_mb << 20)
            disk.ready = True
            self.made.append(disk.name)
        elif task.operation == "resize":
            os.truncate(image, task.size_mb << 20)
            disk.size_mb = task.size_mb
        elif task.operation == "delete":
            image.unlink(missing_ok=True)
            del self.disks[disk.id]
        elif not self._has_taken_effect(task, disk):
            return False
        else:
            disk.vms = [vm for vm in disk.vms if vm != task.vm] + [task.vm] * (task.operation == "attach")
        return True
