"""Making a volume's files equal its source's, so that a reader sees the old version or the new, whole.

Each key is a link into `..data`, itself a link that one rename switches: the layout of Kubernetes' own volumes.
A pod can write to its volume, so nothing here follows a link that it may have planted.
"""

import os
import shutil
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from runtime.share_driver.shares import FOLDERS, Content

CURRENT, STAGING = "..data", "..staging"


def project(root: Path, content: Content | None) -> None:
    """None leaves nothing. Safe to repeat after a kill at any point."""
    with ExitStack() as opened:
        top = os.open(root, os.O_RDONLY | os.O_DIRECTORY)
        opened.callback(os.close, top)
        kind = FOLDERS[content.source.kind] if content else None
        for name in set(FOLDERS.values()) - {kind}:
            _remove(top, name)
        if content and kind:
            parent = opened.enter_context(_folder(top, kind))
            name = f"{content.source.namespace}:{content.source.name}"
            _keep_only(parent, [name] if content.version else [])
            if content.version:
                _switch(opened.enter_context(_folder(parent, name)), f"..{content.version}", content.files)


def _switch(folder: int, version: str, files: dict[str, bytes]) -> None:
    present = os.listdir(folder)
    if version not in present:
        _remove(folder, STAGING)
        with _folder(folder, STAGING) as staging:
            for key, data in files.items():
                with open(os.open(key, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o644, dir_fd=staging), "wb") as file:
                    file.write(data)
        os.rename(STAGING, version, src_dir_fd=folder, dst_dir_fd=folder)
    # Old keys go before the switch and new ones come after it, so no link ever dangles.
    _keep_only(folder, [*files, version, *(name for name in present if name.startswith(".."))])
    _link(folder, CURRENT, version)
    for key in files:
        _link(folder, key, f"{CURRENT}/{key}")
    _keep_only(folder, [*files, CURRENT, version])


def _link(folder: int, name: str, target: str) -> None:
    try:
        if os.readlink(name, dir_fd=folder) == target:
            return
    except OSError:
        _remove(folder, name)
    _remove(folder, STAGING)
    os.symlink(target, STAGING, dir_fd=folder)
    os.rename(STAGING, name, src_dir_fd=folder, dst_dir_fd=folder)


@contextmanager
def _folder(parent: int, name: str) -> Iterator[int]:
    with suppress(IsADirectoryError, FileNotFoundError):
        os.unlink(name, dir_fd=parent)
    with suppress(FileExistsError):
        os.mkdir(name, 0o755, dir_fd=parent)
    descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _keep_only(folder: int, names: Collection[str]) -> None:
    for name in set(os.listdir(folder)) - set(names):
        _remove(folder, name)


def _remove(folder: int, name: str) -> None:
    try:
        os.unlink(name, dir_fd=folder)
    except IsADirectoryError:
        shutil.rmtree(name, dir_fd=folder)
    except FileNotFoundError:
        pass
