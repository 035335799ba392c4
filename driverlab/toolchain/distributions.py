"""How to install a package on the Linux distribution at hand."""

import platform

# The command, and the packages that are not called as in Debian.
FAMILIES = {
    "debian": ("apt-get install", {}),
    "fedora": ("dnf install", {"iproute2": "iproute", "mount": "util-linux", "uidmap": "shadow-utils"}),
    "arch": ("pacman -S", {"mount": "util-linux", "uidmap": "shadow"}),
    "suse": ("zypper install", {"mount": "util-linux", "uidmap": "shadow"}),
}


def install_remedy(package: str) -> str:
    """For a package, by its name in Debian."""
    try:
        release = platform.freedesktop_os_release()
    except OSError:
        release = {}
    for family in (release.get("ID", ""), *release.get("ID_LIKE", "").split()):
        if family in FAMILIES:
            command, names = FAMILIES[family]
            return f"Run: sudo {command} {names.get(package, package)}"
    return f"Install your distribution's {package} package."
