"""The command line: parse, call, print. Each task imports what it needs itself, so that --help is instant."""

from invoke.collection import Collection

from driverlab.tasks import certificates, components, environments, inspect, machine, scenarios, wrapping


def collection() -> Collection:
    tasks = Collection()
    for module in (scenarios, wrapping, environments, components, inspect, certificates, machine):
        for task in module.TASKS:
            tasks.add_task(task)
    return tasks
