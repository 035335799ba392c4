"""Making an environment, with the components that its description lists."""

from collections.abc import Iterator, Sequence

from driverlab.components import images
from driverlab.components.agent_image import agent_image
from driverlab.components.catalogue import Catalogue, Component
from driverlab.components.deployer import Deployer, require_room
from driverlab.images.image import Image
from driverlab.providers import environments
from driverlab.providers.environments import Environment
from driverlab.providers.spec import EnvironmentSpec
from driverlab.toolchain import conda


def listed_in(spec: EnvironmentSpec, catalogue: Catalogue) -> list[Component]:
    """Return the components that an environment's own description lists, and those that they require."""
    found = (catalogue.find(listed.name, listed.settings) for listed in spec.components)
    return [each for component in found for each in catalogue.with_required(component)]


def create_environment(
    spec: EnvironmentSpec, name: str | None, catalogue: Catalogue, coming: Sequence[Component] = ()
) -> Environment:
    """Make an environment with the components that it lists. Those that are `coming` are deployed by the caller."""

    def expected_images() -> Iterator[Image]:
        for component in (*listed_in(spec, catalogue), *coming):
            images.compile_inputs(component.file.images, component.folder)
            sources = {} if "serverNode" in component.settings else component.file.images | agent_image()
            yield from (images.build(name, source, conda.host_architecture()) for name, source in sources.items())

    return environments.create(spec, name, lambda made: furnish(made, catalogue), expected_images)


def furnish(environment: Environment, catalogue: Catalogue) -> None:
    """Deploy the components that the environment's own description lists."""
    planned = [
        (component, environment.cluster(listed.cluster))
        for listed in environment.spec.components
        for component in catalogue.with_required(catalogue.find(listed.name, listed.settings))
    ]
    for cluster in environment.clusters.values():
        require_room([component for component, target in planned if target is cluster], cluster)
    for component, cluster in planned:
        Deployer(component, cluster).run()
