"""The DNS server: publishing the zone, and asking what it answers."""

import json
import urllib.request

import dns.exception
import dns.message
import dns.query
import dns.rcode

Records = dict[str, list[str]]


class Zone:
    def __init__(self, server: str, token: str, ttl: int) -> None:
        self.server, self.token, self.ttl = server, token, ttl

    def publish(self, records: Records) -> None:
        """The whole zone each time, so that whatever has gone from the hub goes from DNS too."""
        body = json.dumps({"records": records, "ttl": self.ttl}).encode()
        request = urllib.request.Request(f"http://{self.server}:8053/publish", body, {"X-Control-Token": self.token})
        urllib.request.urlopen(request, timeout=2).close()

    def answers(self, host: str) -> list[str] | None:
        """None if the server did not say."""
        try:
            reply = dns.query.udp(dns.message.make_query(host, "A"), self.server, timeout=1)
        except (dns.exception.DNSException, OSError):
            return None
        if reply.rcode() not in (dns.rcode.NOERROR, dns.rcode.NXDOMAIN):
            return None
        return sorted(item.to_text() for found in reply.answer for item in found)
