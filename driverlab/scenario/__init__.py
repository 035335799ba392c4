"""The public API for writing scenarios. See docs/how-to/scenarios.md."""

from driverlab.components.catalogue import CHECKED
from driverlab.components.model import CsiVolume
from driverlab.kube import ApiError, Object, Output
from driverlab.pki import KeyPair, service_certificate
from driverlab.scenario.checks.matchers import (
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
from driverlab.scenario.checks.probes import CannotObserve, Probe, sampled
from driverlab.scenario.checks.rules import Rule, Severity
from driverlab.scenario.cluster.disks import Disk
from driverlab.scenario.cluster.handles import Handle
from driverlab.scenario.cluster.helm import HelmRun, Release
from driverlab.scenario.cluster.nodes import Node
from driverlab.scenario.cluster.place import Place
from driverlab.scenario.cluster.pods import Pod
from driverlab.scenario.cluster.workloads import Workloads
from driverlab.scenario.cluster.workspaces import Workspace
from driverlab.scenario.csi.call_faults import CallFault
from driverlab.scenario.csi.calls import Call
from driverlab.scenario.csi.driver import CsiDriver
from driverlab.scenario.declaration import component, scenario
from driverlab.scenario.deployed import Deployed
from driverlab.scenario.faults import Fault
from driverlab.scenario.faults.file_hold import FileHold
from driverlab.scenario.lab import Lab

__all__ = [
    "CHECKED",
    "ApiError",
    "Call",
    "CallFault",
    "CannotObserve",
    "CsiDriver",
    "CsiVolume",
    "Deployed",
    "Disk",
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
    "Rule",
    "Severity",
    "Workloads",
    "Workspace",
    "at_least",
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
