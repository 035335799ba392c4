"""Runs in a pod: resolves a host at one DNS server, and calls it over HTTPS."""

import socket
import ssl
import sys
import time

import dns.message
import dns.query


def resolve(server, host):
    answer = dns.query.udp(dns.message.make_query(host, "A"), server, timeout=2).answer
    return sorted(item.to_text() for found in answer for item in found), min((found.ttl for found in answer), default=0)


def get(addresses, host, context):
    try:
        with context.wrap_socket(socket.create_connection((addresses[0], 443), 5), server_hostname=host) as connection:
            connection.sendall(f"GET / HTTP/1.0\r\nHost: {host}\r\n\r\n".encode())
            head, _, body = connection.makefile("rb").read().decode().partition("\r\n\r\n")
    except (OSError, IndexError) as error:
        return f"failed: {error!r}"
    return body.strip() if " 200 " in head.partition("\r\n")[0] else f"failed: {head[:30]!r}"


def main(command, server, host, authority=None):
    if command == "resolve":
        print(*resolve(server, host)[0])
        return
    context, expiry, last = ssl.create_default_context(cadata=authority), 0, None
    while True:
        if time.monotonic() >= expiry:
            addresses, ttl = resolve(server, host)
            expiry = time.monotonic() + ttl
        if (outcome := get(addresses, host, context)) != last:
            print(last := outcome, flush=True)
        if command == "get":
            return
        time.sleep(0.05)


if __name__ == "__main__":
    main(*sys.argv[1:])
