"""What it means for the plugin to be installed, and the steps there and back."""

from dataclasses import dataclass

from runtime.plugin_installer.simulator import REG, REGSVCS, SimulatedHost

CLASS_ID = "{e4781092-f116-4b79-b55e-28eb6a224e26}"
FOLDER = r"C:\Program Files\RanchergMSACredentialProvider"
DLL, TYPE_LIBRARY = "RanchergMSACredentialProvider.dll", "RanchergMSACredentialProvider.tlb"
KEYS = {
    rf"HKCR\CLSID\{CLASS_ID.upper()}": {"ProgID": b"CcgCredProvider"},
    rf"HKLM\SYSTEM\CurrentControlSet\Control\CCG\COMClasses\{CLASS_ID}": {"(Default)": b""},
}


@dataclass(frozen=True)
class Status:
    word: str
    missing: list[str]

    def __str__(self) -> str:
        return "\n".join([self.word, *(f"missing: {what}" for what in self.missing if self.word == "partial")])


def payload(version: str) -> dict[str, bytes]:
    """Stand-ins: the credential plugin itself is another product."""
    return {DLL: f"simulated plugin, version {version}\n".encode(), "install-plugin.ps1": b"# simulated\n"}


def status(host: SimulatedHost, version: str) -> Status:
    dll = rf"{FOLDER}\{DLL}"
    parts = [FOLDER, dll, *KEYS]
    missing = [name for name in parts if not host.path(name).exists()]
    if missing == parts:
        return Status("absent", missing)
    if dll not in missing and host.path(dll).read_bytes() != payload(version)[DLL]:
        missing.append(f"version {version} of {dll}")
    return Status("partial" if missing else "installed", missing)


def install(host: SimulatedHost, version: str) -> str:
    before = status(host, version)
    if before.word == "installed":
        return "the plugin is installed already"
    made = []
    try:
        if FOLDER in before.missing:
            host.create(FOLDER, payload(version))
            made.append(FOLDER)
        else:
            for name, content in payload(version).items():
                host.replace(rf"{FOLDER}\{name}", content)
        if keys := [key for key in KEYS if key in before.missing]:
            host.run(REGSVCS)
            # The keys come last: once they are there, a later run takes the plugin for installed.
            host.replace(rf"{FOLDER}\{TYPE_LIBRARY}", b"simulated type library\n")
            for key in keys:
                host.create(key, KEYS[key])
                made.append(key)
    except OSError:
        for name in reversed(made):
            host.delete(name)
        raise
    _require(host, version, "installed")
    return f"{'installed' if before.word == 'absent' else 'updated'} the plugin, version {version}"


def uninstall(host: SimulatedHost, version: str) -> str:
    if status(host, version).word == "absent":
        return "the plugin is absent already"
    # The keys go first: a key without its DLL would break every gMSA pod.
    if any(host.path(key).exists() for key in KEYS):
        host.run(REG)
    for name in (*reversed(KEYS), FOLDER):
        host.delete(name)
    _require(host, version, "absent")
    return "removed the plugin"


def _require(host: SimulatedHost, version: str, word: str) -> None:
    if (after := status(host, version)).word != word:
        raise OSError(f"the plugin should be {word}, but is {after}")
