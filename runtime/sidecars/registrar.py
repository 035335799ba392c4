"""Registering a node plugin with the kubelet."""

import argparse
import queue
import sys
import threading
from contextlib import suppress

from runtime.common import serving
from runtime.common.nodeplugin import REGISTRATION, Registration


def run(driver: str, flags: argparse.Namespace, ending: threading.Event) -> None:
    """As the stock one, it exits when the kubelet refuses the plugin, and is then started again."""
    service, socket = (
        Registration(driver, flags.kubelet_registration_path),
        flags.plugin_registration_path / f"{driver}-reg.sock",
    )
    server = serving.serve(socket, {REGISTRATION: service})
    while not ending.is_set():
        with suppress(queue.Empty):
            if not service.outcomes.get(timeout=0.5):
                sys.exit(1)
    server.stop(grace=1).wait()
    socket.unlink(missing_ok=True)
