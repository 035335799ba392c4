"""Import driverlab with the platform's name, and without the calls, that macOS has."""

import importlib
import os
import select
import sys

# These libraries choose their own parts by the platform as they load, so they are loaded as they really are.
for library in (
    "filelock",
    "platformdirs",
    "pytest",
    "rich.console",
    "ssl",
    "subprocess",
    "urllib.request",
    "uuid",
    "zoneinfo",
):
    importlib.import_module(library)
for module, names in (
    (os, ("sched_getaffinity", "pidfd_open", "memfd_create", "setns", "O_PATH")),
    (select, ("epoll",)),
):
    for name in names:
        vars(module).pop(name, None)
sys.platform = "darwin"

importlib.import_module("driverlab.runner.launch")
environments = importlib.import_module("driverlab.providers.environments")
assert environments.provider_class("local").examine()[0].remedy == "Use --provider kind."
environments.provider_class("kind")
