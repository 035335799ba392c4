"""Where state, downloads and the bundled files are."""

import os
from pathlib import Path

import platformdirs

PACKAGE = Path(__file__).resolve().parent


def home() -> Path:
    return Path(os.environ.get("DRIVERLAB_HOME") or platformdirs.user_state_dir("driverlab")).expanduser().resolve()


def cache() -> Path:
    return Path(os.environ.get("DRIVERLAB_CACHE") or platformdirs.user_cache_dir("driverlab")).expanduser().resolve()


def bundled() -> Path:
    """Return the directory that holds runtime/, deploy/, scenarios/ and fixtures/: inside a wheel, or the checkout."""
    installed = PACKAGE / "bundled"
    return installed if installed.is_dir() else PACKAGE.parent


def command() -> str:
    """Return how the user calls driverlab, for remedies and commands to paste."""
    return "./inv" if Path.cwd() == PACKAGE.parent and Path("inv").exists() else "driverlab"
