"""The providers, and which of them makes an environment."""

import importlib

from driverlab.errors import EnvironmentFailure
from driverlab.providers.protocol import Provider
from driverlab.providers.spec import EnvironmentSpec

# Imported when first needed, since most commands use only one.
PROVIDERS = {
    "local": "local.provider.LocalProvider",
    "kind": "kind.provider.KindProvider",
    "existing": "existing.provider.ExistingProvider",
}


def provider_class(name: str) -> type[Provider]:
    module, _, attribute = PROVIDERS[name].rpartition(".")
    found: type[Provider] = getattr(importlib.import_module(f"driverlab.providers.{module}"), attribute)
    return found


def makers() -> list[str]:
    """Return the providers that make clusters of their own, in the order of preference."""
    return [name for name in PROVIDERS if not provider_class(name).borrows]


def choose(spec: EnvironmentSpec) -> tuple[str, list[str]]:
    """Return the provider that was asked for, or else the first that can run here; and why each before it cannot."""
    obstacles: list[str] = []
    asked = "local" if spec.machine == "vm" or spec.packages else spec.cluster_provider
    for name in [asked] if asked else PROVIDERS:
        provider = provider_class(name)
        if provider.borrows and not spec.cluster_provider:
            continue
        missing = next((finding for finding in provider.examine() if finding.fatal), None)
        if not missing:
            return name, obstacles
        obstacles.append(f"The {name} provider cannot run here: {missing.seen}. {missing.remedy}")
    raise EnvironmentFailure("\n".join(obstacles))
