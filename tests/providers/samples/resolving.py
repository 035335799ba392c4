"""Run in network and mount namespaces of its own, where the machine's resolver is a stand-in on loopback."""

import socket
import subprocess
import sys
import threading

from driverlab.providers import environments
from driverlab.providers.local import processes
from driverlab.providers.local.inside import kernel
from driverlab.providers.spec import EnvironmentSpec


def answer(server):
    """Every name is 192.0.2.7."""
    while True:
        query, client = server.recvfrom(512)
        question = query[12 : query.index(b"\0", 12) + 5]
        record = b"\xc0\x0c\0\1\0\1\0\0\0\1\0\4" + socket.inet_aton("192.0.2.7")
        server.sendto(query[:2] + b"\x81\x80\0\1\0\1\0\0\0\0" + question + record, client)


def main(resolv_conf, kubernetes):
    subprocess.run([*processes.ip_command(), "link", "set", "lo", "up"], check=True)
    kernel.mount(resolv_conf, "/etc/resolv.conf", flags=kernel.BIND)
    server = socket.socket(type=socket.SOCK_DGRAM)
    server.bind(("127.0.0.1", 53))
    threading.Thread(target=answer, args=[server], daemon=True).start()
    environment = environments.create(EnvironmentSpec(provider="local", k8s=kubernetes, nodes=1, outbound=True))
    try:
        print(environment.cluster().node("node-1").check("nslookup", "-type=a", "storage.example"))
    finally:
        environment.destroy()


if __name__ == "__main__":
    main(*sys.argv[1:])
