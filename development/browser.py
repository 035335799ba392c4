"""Opening a page in headless Chromium, which is kept from using the network."""

import os
import subprocess
from pathlib import Path

BROWSER = "chromium"
FLAGS = [
    *["--headless", "--disable-gpu", "--no-first-run", "--host-resolver-rules=MAP * ~NOTFOUND"],
    *["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"],
]


def rendered(page: Path) -> str:
    """Return the page's HTML once its script has run."""
    own = [f"--user-data-dir={page.parent}/profile", *["--no-sandbox"] * (os.geteuid() == 0)]
    argv = [BROWSER, *FLAGS, *own, "--dump-dom", page.as_uri()]
    return subprocess.run(argv, capture_output=True, text=True, check=True, timeout=120).stdout
