"""Giving an image that is made from a bare program what its Dockerfile would."""

from pathlib import Path
from typing import Any

from driverlab.components.inference.dockerfiles import Contents
from driverlab.credentials import secret_settings
from driverlab.toolchain import bootstrap

# The default base has what drivers use of these.
IN_THE_BASE = {"ca-certificates", "coreutils", "mount", "netbase", "tzdata", "util-linux"}


def keys(contents: Contents) -> dict[str, Any]:
    """Return them as an entry of `images` has them."""
    packages = contents.packages if set(contents.packages) - IN_THE_BASE and not bootstrap.obstacle() else []
    env = {key: value for key, value in contents.env.items() if not any(secret_settings(key, value))}
    found = {"packages": packages, "env": env, "workdir": None if contents.workdir == "/" else contents.workdir}
    return {key: value for key, value in found.items() if value}


def gaps(contents: Contents, dockerfile: Path) -> list[str]:
    """Return a sentence for what an image that is made from the program lacks."""
    lacking = [*contents.foreign, *(set(contents.packages) - IN_THE_BASE if bootstrap.obstacle() else [])]
    if not lacking:
        return []
    return [
        f"{dockerfile} installs {', '.join(sorted(lacking))}. If the driver needs them, add their names in Debian to"
        " its image's `packages`."
    ]
