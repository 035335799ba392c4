"""Field paths, checked against the server's own schema so that a misspelt one is an error, not an empty value."""

import re
from typing import Any
from weakref import WeakKeyDictionary

from driverlab.errors import UsageError, suggestion
from driverlab.kube import Client, Object
from driverlab.waiting import poll

Step = str | int | tuple[str, str]
TOKEN = re.compile(r"""\.?([\w-]+)|\[(-?\d+)\]|\[(\w+)=([^\]]+)\]|\[["']([^"']+)["']\]""")
_schemas: WeakKeyDictionary[Client, dict[str, Object]] = WeakKeyDictionary()


def parse(path: str) -> list[Step]:
    """Such as status.conditions[type=Ready].status, spec.containers[0] or metadata.labels["a.b/c"]."""
    steps: list[Step] = []
    position = 0
    while position < len(path):
        if not (match := TOKEN.match(path, position)):
            raise UsageError(f"Cannot read the field path {path!r} from {path[position:]!r} on.", str(parse.__doc__))
        name, index, key, value, quoted = match.groups()
        steps.append(int(index) if index else (key, value) if key else name or quoted)
        position = match.end()
    return steps


def pick(value: Any, steps: list[Step]) -> Any:
    for step in steps:
        if isinstance(step, str):
            value = value.get(step) if isinstance(value, dict) else None
        elif not isinstance(value, list):
            return None
        elif isinstance(step, int):
            value = value[step] if -len(value) <= step < len(value) else None
        else:
            value = next((item for item in value if str(item.get(step[0])) == step[1]), None)
    return value


def jsonpath(steps: list[Step]) -> str:
    def spelt(step: Step) -> str:
        if isinstance(step, str):
            return "." + step.replace(".", r"\.")
        return f"[{step}]" if isinstance(step, int) else f'[?(@.{step[0]}=="{step[1]}")]'

    return "{" + "".join(map(spelt, steps)) + "}"


def verify(api: Client, kind: str, path: str) -> list[Step]:
    steps, resource = parse(path), api.resource(kind)
    known = _schemas.setdefault(api, {})

    def root() -> Object | None:
        for fresh in (False, True):
            if fresh:
                reply = api.send("GET", f"/openapi/v3{resource.base}", headers={"Accept": "application/json"})
                known.update(reply.json().get("components", {}).get("schemas", {}) if reply.status == 200 else {})
            for schema in known.values():
                for name in schema.get("x-kubernetes-group-version-kind", []):
                    if (
                        f"{name['group']}/{name['version']}/{name['kind']}".lstrip("/")
                        == f"{resource.api_version}/{resource.kind}"
                    ):
                        return schema
        return None

    # The schema of a new CRD is published a moment after the CRD is served.
    schema = poll(
        root, 20, lambda: UsageError(f"The server publishes no schema for {kind}, so {path} cannot be checked.")
    )
    check(schema, known, steps, f"{resource.kind} has no field {path}")
    return steps


def check(schema: Object, definitions: dict[str, Object], steps: list[Step], complaint: str) -> None:
    for step in steps:
        while reference := schema.get("$ref") or (schema.get("allOf") or [{}])[0].get("$ref"):
            schema = definitions[reference.rpartition("/")[2]]
        properties = schema.get("properties", {})
        if not isinstance(step, str) and schema.get("type") == "array":
            schema = schema.get("items", {})
            if isinstance(step, tuple):
                check(schema, definitions, [step[0]], complaint)
        elif step in properties:
            schema = properties[step]
        elif isinstance(step, str) and isinstance(schema.get("additionalProperties"), dict):
            schema = schema["additionalProperties"]
        elif schema.get("x-kubernetes-preserve-unknown-fields") or (
            schema.get("type", "object") == "object" and not properties
        ):
            return
        else:
            hint = suggestion(str(step), list(properties)) if properties else f"That is of type {schema.get('type')}."
            raise UsageError(f"{complaint}: {step!r} is unknown.", hint)
