"""Keeping secrets out of the files that `init` writes, which are meant to be committed."""

import os
import re
from collections.abc import Collection
from dataclasses import replace
from pathlib import Path
from typing import Any

from driverlab.components import rendering
from driverlab.components.inference.draft import Draft
from driverlab.credentials import URL_PASSWORD, helm_pairs, parts_of, secret_settings
from driverlab.errors import UsageError
from driverlab.kube import Object, name_of, pod_spec
from driverlab.redaction import values_of
from driverlab.spellings import SHORTEST


def without_secrets(draft: Draft, directory: Path) -> Draft:
    """Return the draft with a variable or a file in the place of each secret, and a note for each."""
    if URL_PASSWORD.search(str(draft.steps)):
        raise UsageError(
            "The source's address holds a password, which component.yaml must not.",
            "Log in with Helm or Git, and give the address without it.",
        )
    withholding = _Withholding(draft, directory)
    missing = [obj for obj in draft.sampled.installed if not withholding.is_installed(obj)]
    sampled = replace(
        draft.sampled,
        volumes=[withholding.with_variables(each, each["name"]) for each in draft.sampled.volumes],
        installed=[withholding.referred_to(obj) for obj in missing],
        setup=[withholding.referred_to(obj) for obj in draft.sampled.setup],
    )
    settings, from_variables = withholding.helm_settings()
    return replace(
        draft,
        sampled=sampled,
        helm_settings=settings,
        set_from_env=from_variables,
        variables=withholding.variables,
        assumed=[*draft.assumed, *withholding.notes],
    )


class _Withholding:
    def __init__(self, draft: Draft, directory: Path) -> None:
        self.draft, self.directory = draft, directory
        self.variables: list[str] = []
        self.notes: list[str] = []
        self._given = [value for each in draft.helm_settings for value in secret_settings(*each.partition("=")[::2])]
        self._names = {name_of(obj) for obj in (*draft.sampled.setup, *draft.sampled.installed)}

    def helm_settings(self) -> tuple[list[str], dict[str, str]]:
        """Return the settings that may be written down, and the variable for each key of the others."""
        written, from_variables, hidden = [], {}, _secrets_in(self.draft.objects)
        for key, value in (pair for setting in self.draft.helm_settings for pair in helm_pairs(setting)):
            if any(secret_settings(key, value)) or _has_secret(value, hidden):
                from_variables[key] = self._variable(key, f"--set {key}")
            else:
                written.append(f"{key}={value}")
        return written, from_variables

    def is_installed(self, obj: Object) -> bool:
        """Return whether an object that must not be copied is among those that the steps install anyway."""
        return self._holds_secret(obj) and any(obj is other for other in self.draft.objects)

    def referred_to(self, obj: Object) -> Object:
        if not self._holds_secret(obj):
            return obj
        what, file = f"{obj['kind']} {name_of(obj)}", self.draft.sampled.files.get((obj["kind"], name_of(obj)))
        head = {key: obj[key] for key in ("apiVersion", "kind")}
        metadata = {key: value for key, value in obj["metadata"].items() if key in ("name", "namespace")}
        if file:
            self.notes.append(f"The {what} is not copied: it is read from {os.path.relpath(file)} at each run.")
            origin = os.path.relpath(file, self.directory / "driverlab")
            return {**head, "metadata": {**metadata, "annotations": {rendering.ORIGIN: origin}}}
        if obj["kind"] != "Secret":
            raise UsageError(f"The {what} holds a secret, and lies in no file.", "Give it as a file of its own.")
        keys = [*(obj.get("stringData") or {}), *(obj.get("data") or {})]
        data = {key: f"${{{self._variable(f'{name_of(obj)} {key}', f'The key {key} of the {what}')}}}" for key in keys}
        return {**head, "metadata": metadata, "type": obj.get("type", "Opaque"), "stringData": data}

    def with_variables(self, value: Any, volume: str, key: str = "") -> Any:
        """Return a sample volume with a variable for each attribute or mount option that is secret."""
        if isinstance(value, dict):
            return {name: self.with_variables(item, volume, name) for name, item in value.items()}
        if isinstance(value, list):
            return [self.with_variables(item, volume, key) for item in value]
        if not self._holds_secret(value, key):
            return value
        option, equals, _ = str(value).partition("=") if key == "mountOptions" else ("", "", "")
        name = option or key
        return f"{option}{equals}${{{self._variable(f'{volume} {name}', f'The {name} of the volume {volume}')}}}"

    def _holds_secret(self, value: Any, key: str = "") -> bool:
        if isinstance(value, dict):
            return value.get("kind") == "Secret" or any(self._holds_secret(v, k) for k, v in value.items())
        if isinstance(value, list):
            return any(self._holds_secret(item, key) for item in value)
        # An attribute such as `secret: login` only names an object.
        if not isinstance(value, str) or value in self._names:
            return False
        if any(len(given) >= SHORTEST and given in value for given in self._given):
            return True
        return any(secret_settings(key, value)) or any(part.is_credential for part in parts_of(value))

    def _variable(self, words: str, what: str) -> str:
        wanted = name = re.sub(r"[^A-Z0-9]+", "_", f"SECRET {words}".upper()).strip("_")
        while name in self.variables:
            name = f"{wanted}_{len(self.variables)}"
        self.variables.append(name)
        self.notes.append(f"{what} is not written down: the variable {name} stands for it. Set it for each run.")
        return name


def _secrets_in(objects: list[Object]) -> set[str]:
    """Return what a chart put into its Secrets, or into variables that look secret."""
    values = [value.decode(errors="replace") for obj in objects if obj["kind"] == "Secret" for value in values_of(obj)]
    containers = [container for obj in objects for container in (pod_spec(obj) or {}).get("containers") or []]
    for variable in (variable for container in containers for variable in container.get("env") or []):
        values += secret_settings(variable.get("name", ""), variable.get("value"))
    return {part.text.strip() for value in values for part in parts_of(value)} - {"", "true", "false"}


def _has_secret(value: str, hidden: Collection[str]) -> bool:
    parts = list(parts_of(re.sub(r"\\(.)", r"\1", value)))
    return any(part.is_credential or part.text in hidden for part in parts)
