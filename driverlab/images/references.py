"""Image names, spelt out as a container runtime reads them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Reference:
    host: str
    repository: str
    version: str
    """A tag, or a digest."""

    @classmethod
    def parse(cls, name: str) -> "Reference":
        name, _, digest = name.partition("@")
        host, slash, rest = name.partition("/")
        if not slash or not ("." in host or ":" in host or host == "localhost"):
            host, rest = "docker.io", name
        host = "docker.io" if host == "index.docker.io" else host
        repository, _, tag = rest.partition(":")
        if host == "docker.io" and "/" not in repository:
            repository = f"library/{repository}"
        return cls(host, repository, digest or tag or "latest")

    def __str__(self) -> str:
        return f"{self.host}/{self.repository}{'@' if ':' in self.version else ':'}{self.version}"
