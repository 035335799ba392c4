"""Lists what a program could use of the driverlab that is importable. Run as a script, it prints that as JSON."""

import importlib
import inspect
import json
import pkgutil

import driverlab
from driverlab import scenario
from driverlab.tasks import collection


def parameters(function):
    """Each as its name, after * if it is keyword-only, and before = if it has a default."""
    marks = {"KEYWORD_ONLY": "*", "VAR_POSITIONAL": "...", "VAR_KEYWORD": "**"}
    return [
        f"{marks.get(each.kind.name, '')}{each.name}{'' if each.default is each.empty else '='}"
        for each in inspect.signature(function).parameters.values()
    ]


def members(name, value):
    if inspect.isfunction(value):
        yield name, parameters(value)
    elif inspect.isclass(value) and value.__module__.startswith("driverlab"):
        for owner in (each for each in reversed(value.__mro__) if each.__module__.startswith("driverlab")):
            for key, member in vars(owner).items():
                if not key.startswith(("_", "model_")) or key == "__init__":
                    yield f"{name}.{key}", parameters(member) if inspect.isfunction(member) else None
    else:
        yield name, None


def exported():
    packages = [scenario, *(importlib.import_module(f"driverlab.{name}") for name in ("kube", "csi"))]
    return {
        path: signature
        for package in packages
        for name in package.__all__
        for path, signature in members(f"{package.__name__}:{name}", getattr(package, name))
    }


def modules():
    names = [each.name for each in pkgutil.walk_packages(driverlab.__path__, "driverlab.")]
    loaded = [importlib.import_module(name) for name in names if not name.endswith(("__main__", "_pb2"))]
    return {
        module.__name__: sorted(
            name
            for name, value in vars(module).items()
            if not name.startswith("_") and callable(value) and getattr(value, "__module__", "") == module.__name__
        )
        for module in loaded
    }


def tasks():
    return {name: sorted(each.name for each in task.get_arguments()) for name, task in collection().tasks.items()}


if __name__ == "__main__":
    print(json.dumps({"exported": exported(), "modules": modules(), "tasks": tasks()}))
