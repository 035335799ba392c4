"""A serving certificate that follows its files."""

import logging
import ssl
import threading
from pathlib import Path

LOOK_SECONDS = 0.05
log = logging.getLogger(__name__)


class Reloading:
    """Called at each connection. It keeps the last good pair while the files hold a broken one."""

    def __init__(self, certificate: Path, key: Path) -> None:
        self._paths, self._lock = (certificate, key), threading.Lock()
        self._tried = self._read()
        self._context = self._load()
        self._complaint = ""

    def __call__(self) -> ssl.SSLContext:
        with self._lock:
            try:
                if (content := self._read()) != self._tried:
                    self._tried = content
                    self._context = self._load()
                    log.info("loaded a new certificate")
                self._complaint = ""
            except OSError as error:
                # A missing file fails at every look.
                if str(error) != self._complaint:
                    log.error("keeping the last good certificate, as the new one is broken: %s", error)
                self._complaint = str(error)
            return self._context

    def follow(self, ending: threading.Event) -> None:
        """Look between connections too, or an idle replica would miss a good pair that a broken one follows."""
        while not ending.wait(LOOK_SECONDS):
            self()

    def _read(self) -> list[bytes]:
        return [path.read_bytes() for path in self._paths]

    def _load(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        # With a password given, an encrypted key is an error and not a prompt.
        context.load_cert_chain(*self._paths, password="")
        return context
