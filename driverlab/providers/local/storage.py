"""A node's disks as the host sees them: making their files, and letting go of the node's loop devices."""

import os
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from driverlab.errors import EnvironmentFailure
from driverlab.files import tail
from driverlab.providers import loop_cleanup, loopdevices
from driverlab.providers.local.inside import disks
from driverlab.providers.local.inside.claims import Claims
from driverlab.toolchain import conda
from driverlab.waiting import poll

FOLDER = disks.FOLDER
# Nothing is written that the kernel can do without, so a disk of any size is made in milliseconds.
FEATURES = "sparse_super2,^resize_inode"
EXTENDED = "lazy_itable_init=1,lazy_journal_init=1,nodiscard,num_backup_sb=0"


def make_disks(folder: Path, size: int, spares: Sequence[int]) -> None:
    folder.mkdir()
    make_filesystem(folder / disks.SYSTEM, size)
    # Its power is never cut, so it needs no journal.
    make_filesystem(folder / disks.IMAGES, max(size, 20 << 30), f"{FEATURES},^has_journal")
    for position, spare in enumerate(spares, 1):
        make_filesystem(folder / disks.spare_image(position), spare + spare // 8 + (128 << 20))


def release(folders: Iterable[Path], files: Path | None = None) -> None:
    """Detach the loop devices of nodes that have stopped, and those of any file beneath `files`."""
    notes = [Claims(folder) for folder in folders]
    if not (os.access("/dev/loop-control", os.W_OK) and (notes or files)):
        return
    claimed = [attachment for claims in notes for attachment in claims.claimed()]
    own = set().union(*(loopdevices.files_in(path) for path in [*(each.folder for each in notes), files] if path))
    left: list[loopdevices.Attachment] = []

    def detached() -> bool:
        among = loopdevices.attachments(loopdevices.numbers())
        left[:] = loopdevices.stacked(among, lambda each: each.file in own or any(map(each.is_same, claimed)))
        for attachment in reversed(left):
            loopdevices.detach(attachment)
        return not left

    def failure() -> Exception:
        names = ", ".join(f"/dev/loop{each.number}" for each in left)
        return EnvironmentFailure(f"Something on the host still uses {names}.", "End that, and run `down` again.")

    poll(detached, 60, failure, every=0.01)
    loop_cleanup.remove([number for claims in notes for number in claims.added()])
    for claims in notes:
        claims.clear()


def make_filesystem(image: Path, size: int, features: str = FEATURES, *, content: Path | None = None) -> None:
    with image.open("xb") as file:
        file.truncate(size)
    program = str(conda.bundle("e2fsprogs") / "bin/mke2fs")
    argv = [program, "-q", "-F", "-t", "ext4", "-T", "default", "-m", "0", "-O", features, "-E", EXTENDED]
    argv += ["-d", str(content)] if content else []
    # A file that does not exist gives mke2fs' own defaults, whatever the host's are.
    done = subprocess.run([*argv, image], capture_output=True, text=True, env={"MKE2FS_CONFIG": f"{image}.conf"})
    if done.returncode:
        raise EnvironmentFailure(f"Cannot make the disk {image}: {tail(done.stderr, 2)}", "Free some space there.")
