"""Waits until a container runtime answers. It runs as a process of its own, since gRPC's threads do not bear a fork."""

import sys
import time
from pathlib import Path

import grpc


def main(socket: str) -> None:
    # The socket's path leads through the node's first process, so this ends with the node at the latest.
    while Path(socket).parents[1].exists():
        with grpc.insecure_channel(f"unix:{socket}", [("grpc.enable_http_proxy", 0)]) as channel:
            try:
                channel.unary_unary("/runtime.v1.RuntimeService/Version", bytes, bytes)(b"", timeout=5)
                return
            except grpc.RpcError:
                time.sleep(0.05)


if __name__ == "__main__":
    main(sys.argv[1])
