"""A copy of a driver's own records on its node, so that a fault which ruins them costs no cluster."""

from collections.abc import Sequence

from driverlab.providers.protocol import Machine

COPY = "/run/driverlab-saved-state"
# A larger file is a volume's data, and no record. One that goes meanwhile was none either.
SAVE = """
rm -rf "$0" && mkdir "$0" || exit
find "$@" -xdev -type f -size -512 -exec sh -c 'cp -p --parents "$@" "$0"' "$0" {} + 2>/dev/null || :
"""
RESTORE = 'cp -R "$0/." /'
DELETE = r'find "$@" -xdev -depth -path "*$0*" \( -type d -exec rmdir {} \; -o -exec rm -f {} \; \) 2>/dev/null || :'


class SavedState:
    def __init__(self, machine: Machine, roots: Sequence[str], copy: str = COPY) -> None:
        self._machine, self._roots, self._copy = machine, roots, copy
        if roots:
            machine.check("sh", "-c", SAVE, copy, *roots)

    def restore(self, names: Sequence[str]) -> None:
        """Also delete what is named after these volumes. Nothing on another filesystem is touched."""
        if not self._roots:
            return
        for name in names:
            self._machine.check("sh", "-c", DELETE, name, *self._roots)
        self._machine.check("sh", "-c", RESTORE, self._copy)
