import ipaddress
import os
import re
import threading
import time
from pathlib import Path

from runtime.common import durable, process, web

ZONE = Path("/zone/db")


def zone_file(domain: str, records: dict[str, list[str]], ttl: int, serial: int) -> str:
    lines = [f"{domain}. {ttl:d} IN SOA ns.{domain}. admin.{domain}. {serial} 60 60 600 1"]
    for host, addresses in sorted(records.items()):
        if not re.fullmatch(rf"[a-z0-9-]+\.{re.escape(domain)}", host):
            raise ValueError(f"{host!r} is not in the zone")
        lines += [f"{host}. {ttl:d} IN A {ipaddress.IPv4Address(address)}" for address in addresses]
    return "\n".join(lines) + "\n"


def main() -> None:
    ending, domain, lock = process.begin(), os.environ["DOMAIN"], threading.Lock()

    def publish(records: dict[str, list[str]], ttl: int) -> None:
        with lock:
            # CoreDNS loads the file again when its serial differs.
            durable.write(ZONE, zone_file(domain, records, ttl, int(time.time() * 1000) % 2**31).encode(), 0o644)

    if not ZONE.exists():
        publish({}, 1)
    web.control(8053, publish)
    ending.wait()


if __name__ == "__main__":
    main()
