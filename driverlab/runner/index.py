"""The catalogue of scenarios, for `scenarios` and for the page of docs."""

from typing import Any

from driverlab.components import defects
from driverlab.runner import launch, selection
from driverlab.runner.options import Options
from driverlab.runner.outline import steps_of


def rows(options: Options) -> list[dict[str, Any]]:
    aims = {name: defects.load(name).caught_by for name in defects.names()}
    return [
        {
            "id": declared.id,
            "title": declared.title,
            "needs": declared.need_names(),
            "promise": declared.promise,
            "steps": steps_of(item),
            "control": declared.control,
            "catches": [
                name
                for name, aimed in aims.items()
                if any(selection.matches(declared.id, each.partition(":")[0]) for each in aimed)
            ],
        }
        for item, declared in launch.collect(options).items()
    ]
