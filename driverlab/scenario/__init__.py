"""The public API for writing scenarios. See docs/scenarios.md."""

from driverlab.components.catalogue import CHECKED
from driverlab.components.model import CsiVolume
from driverlab.kube import ApiError, Object, Output
from driverlab.pki import KeyPair, service_certificate
from driverlab.scenario.calls import CallFault
from driverlab.scenario.declaring import component, scenario
from driverlab.scenario.deployed import Deployed
from driverlab.scenario.faults import Fault
from driverlab.scenario.handles import Handle
from driverlab.scenario.helm import HelmRun, Release
from driverlab.scenario.holds import FileHold
from driverlab.scenario.lab import Lab
from driverlab.scenario.matchers import (
    Matcher,
    at_least,
    contains,
    equals,
    every,
    has,
    is_not,
    matches,
    one_of,
    satisfies,
    some,
)
from driverlab.scenario.nodes import Node
from driverlab.scenario.place import Place
from driverlab.scenario.pods import Pod
from driverlab.scenario.probes import CannotObserve, Probe, sampled
from driverlab.scenario.selecting import checked_volumes
from driverlab.scenario.workspaces import Workspace

__all__ = [
    "CHECKED",
    "ApiError",
    "CallFault",
    "CannotObserve",
    "CsiVolume",
    "Deployed",
    "Fault",
    "FileHold",
    "Handle",
    "HelmRun",
    "KeyPair",
    "Lab",
    "Matcher",
    "Node",
    "Object",
    "Output",
    "Place",
    "Pod",
    "Probe",
    "Release",
    "Workspace",
    "at_least",
    "checked_volumes",
    "component",
    "contains",
    "equals",
    "every",
    "has",
    "is_not",
    "matches",
    "one_of",
    "sampled",
    "satisfies",
    "scenario",
    "service_certificate",
    "some",
]
