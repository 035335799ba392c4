"""A directory's files as a reader sees them, from a tar archive of it."""

import io
import posixpath
import tarfile

Files = dict[str, str | bytes]
MAX_LINKS = 20


def visible_and_orphaned(archive: bytes) -> tuple[Files, list[str]]:
    """Return each visible file's content by its path, and the paths of the hidden files that no link leads to.

    Content is text where it is UTF-8. Links are followed, and `..data` and its kin are hidden.
    """
    contents: dict[str, bytes] = {}
    links: dict[str, str] = {}
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        for member in tar:
            name = posixpath.normpath(member.name)
            if member.issym():
                links[name] = posixpath.normpath(posixpath.join(posixpath.dirname(name), member.linkname))
            elif (member.isfile() or member.islnk()) and (file := tar.extractfile(member)):
                contents[name] = file.read()

    def resolve(path: str) -> str:
        for _ in range(MAX_LINKS):
            parts = path.split("/")
            link = next((p for n in range(len(parts)) if (p := "/".join(parts[: n + 1])) in links), None)
            if link is None:
                break
            path = links[link] + path.removeprefix(link)
        return path

    found = dict(contents)
    for name in links:
        target = resolve(name)
        beneath = {
            name + path.removeprefix(target): data
            for path, data in contents.items()
            if f"{path}/".startswith(f"{target}/")
        }
        found |= beneath or {name: f"(a link to {links[name]}, which leads to no file here)".encode()}
    visible = {name: _text(data) for name, data in sorted(found.items()) if "/.." not in f"/{name}"}
    linked = tuple(f"{resolve(name)}/" for name in links)
    return visible, [path for path in contents if path not in visible and not f"{path}/".startswith(linked)]


def _text(data: bytes) -> str | bytes:
    try:
        return data.decode()
    except UnicodeDecodeError:
        return data
