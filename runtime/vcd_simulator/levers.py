"""What scenarios and the nodes' agents may do to the simulated cloud. None of it is part of the real API."""

import time
from collections.abc import Callable
from functools import wraps
from typing import Any

from runtime.vcd_simulator.accounts import RIGHTS, Account
from runtime.vcd_simulator.cloud import Cloud, Disk, new_id


def levers(cloud: Cloud, account: Account) -> list[Callable[..., Any]]:
    def state() -> dict[str, Any]:
        return {**cloud.export(), "logins": account.logins}

    def expire_tokens() -> None:
        account.end_sessions()

    def set_password(password: str) -> None:
        account.password = password
        account.end_sessions()

    def set_right(right: str, granted: bool) -> None:
        RIGHTS.index(right)
        (account.rights.add if granted else account.rights.discard)(right)

    def stall(operation: str, stalled: bool) -> None:
        (cloud.stalled.add if stalled else cloud.stalled.discard)(operation)

    def fail_next(operation: str, status: str | None) -> None:
        """The next such task ends as `error` or `aborted`; None takes that back."""
        cloud.failing = {key: value for key, value in {**cloud.failing, operation: status}.items() if value}

    def create_disk(**disk: Any) -> None:
        cloud.create(Disk(**disk))

    def set_vm(vm: str, present: bool) -> None:
        if present:
            cloud.removed = [name for name in cloud.removed if name != vm]
            cloud.vms.setdefault(vm, new_id())
            cloud.commit()
        else:
            cloud.remove_vm(vm)

    def report(vm: str, plugged: list[str], problem: str = "") -> list[str]:
        """An agent says which disks its node has, and hears which it should have as soon as that differs."""
        if vm not in cloud.vms and vm not in cloud.removed:
            set_vm(vm, True)
        cloud.plugged[vm], cloud.heard[vm] = set(plugged), time.monotonic()
        if problem:
            cloud.fail_tasks(vm, problem)
        cloud.advance()
        cloud.changed.wait_for(lambda: cloud.wanted_on(vm) != sorted(plugged), timeout=2)
        return cloud.wanted_on(vm)

    def locked(lever: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(lever)
        def call(**arguments: Any) -> Any:
            with cloud.changed:
                return lever(**arguments)

        return call

    return [
        locked(lever)
        for lever in (state, expire_tokens, set_password, set_right, stall, fail_next, create_disk, set_vm, report)
    ]
