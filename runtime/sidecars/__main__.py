import os
import sys
from typing import Any

from driverlab.kube import Client
from runtime.common import process, web
from runtime.common.work import Work
from runtime.sidecars import leading, options, registrar
from runtime.sidecars.attacher import Attacher
from runtime.sidecars.driver import CallFailed, Driver
from runtime.sidecars.provisioner import Provisioner
from runtime.sidecars.resizer import Resizer

CONTROLLERS = {"provisioner": Provisioner, "attacher": Attacher, "resizer": Resizer}
PROBE_PORT = 9808


def probe(driver: Driver) -> web.Reply:
    try:
        answer = driver.call("Probe", service="Identity")
    except CallFailed as failure:
        return web.Reply(500, str(failure).encode())
    return (
        web.Reply(500, b"not ready") if answer.HasField("ready") and not answer.ready.value else web.Reply(200, b"ok")
    )


def main() -> None:
    flags, ending, work = options.parse(sys.argv[1:]), process.begin(), Work()
    if flags.port and "livenessprobe" not in flags.roles:
        web.serve(flags.port, lambda _: web.Reply(200, b"ok"))
    driver = Driver(flags.csi_address, flags)
    if "livenessprobe" in flags.roles:
        web.serve(flags.port or PROBE_PORT, lambda _: probe(driver))
        ending.wait()
    elif "registrar" in flags.roles:
        registrar.run(driver.name, flags, ending)
    else:
        api = Client.in_cluster()
        if flags.leader_election:
            leading.become_leader(api, f"{flags.roles[0]}-{driver.name}", flags.leader_election_namespace, ending)
        roles: list[Any] = [CONTROLLERS[name](api, driver, work.wake) for name in flags.roles]
        work.run(lambda: [job for role in roles for job in role.pending()], ending)
    # A call under way is safe to abandon, and could hold up the exit for minutes.
    os._exit(0)


if __name__ == "__main__":
    main()
