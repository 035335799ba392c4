"""What each flag means, said once for the tasks and for the pytest plugin."""

from dataclasses import dataclass, field, fields
from typing import Any

from driverlab.errors import UsageError

BASELINE = "driverlab-baseline.yaml"
WITH_OPTIONAL_VALUE = ("baseline", "write_baseline")


def flag(help: str, default: Any = None, *, again: bool = False) -> Any:
    """With `again`, it is part of the command that runs a scenario again."""
    return field(default=default, metadata={"help": help, "again": again})


@dataclass(frozen=True)
class RunFlags:
    """The flags of a run. Each is --NAME to a task, and --lab-NAME to pytest."""

    name: str | None = flag("The environment's name.")
    environment: str | None = flag("A YAML file that describes the environment. Flags override it.", again=True)
    provider: str | None = flag(
        "local, kind, existing or kcp. Default: local, or kind where that cannot run.", again=True
    )
    workloads: str | None = flag("For kcp: what makes its workload clusters, local or kind.", again=True)
    machine: str | None = flag(
        "For local: whether nodes are each a container or a vm (default: the lightest that will do).", again=True
    )
    k8s: str | None = flag("Kubernetes: 1.36, 1.36.2 or a directory of binaries (default: the newest).", again=True)
    node_image: str | None = flag("For kind: a node image in place of the official one.", again=True)
    kubeconfig: str | None = flag("For existing: the cluster's kubeconfig file.", again=True)
    context: str | None = flag("For existing: the kubeconfig's context (default: its current one).", again=True)
    registry: str | None = flag(
        "For existing: where built images are pushed, such as registry.example.com/team.", again=True
    )
    disruptive: bool = flag(
        "For existing: allow what other workloads can notice, such as restarting kubelets and rebooting nodes.",
        False,
        again=True,
    )
    outbound: bool = flag("For local: let pods reach the networks that this machine can.", False, again=True)
    host_loopback: bool = flag("With --outbound: show this machine's loopback to pods, at 10.0.2.2.", False, again=True)
    nodes: int | None = flag("The number of nodes (default 2).", again=True)
    helm: str | None = flag("Helm's major version: 4 (the default) or 3.", again=True)
    select: str | None = flag("Comma-separated ids, directories or globs, such as share or */driver-restart.")
    path: str | None = flag("A directory of your own scenarios, in place of the bundled ones.", again=True)
    defect: str | None = flag("Plant a defect: a bundled one's name, or the path of a defect file.", again=True)
    use: tuple[str, ...] = flag(
        "A component.yaml that stands in for the bundled component of the same name. Repeatable.", (), again=True
    )
    set: tuple[str, ...] = flag(
        "KEY=VALUE: a component's setting, or else a value of its Helm chart. Repeatable.", (), again=True
    )
    values: tuple[str, ...] = flag("A file of values for the component's Helm chart. Repeatable.", (), again=True)
    image: tuple[str, ...] = flag("OLD=NEW: use another image, or one made from ./PATH. Repeatable.", (), again=True)
    check: str | None = flag("The component that the contract scenarios check.")
    upgrade_from: str | None = flag(
        "The component.yaml of an older version, to upgrade from under mounted volumes.", again=True
    )
    malformed_requests: bool = flag(
        "Send malformed requests even where the driver's storage may hold data that is not this run's.",
        False,
        again=True,
    )
    shard: str | None = flag("I/N: run the I-th of N parts of the scenarios.")
    only_scenarios: bool = flag("Leave out the tests that are not scenarios.", False)
    report_dir: str = flag("Where the reports go (default driverlab-report).", "driverlab-report")
    repeat: int = flag("Run each scenario this many times.", 1)
    keep: bool = flag("Leave the environment up if a scenario fails, or a lone walk-through passes.", False)
    strict: bool = flag("Count a skip as a failure.", False)
    timeout: int = flag("Seconds after which a scenario is ended as an error (default 900).", 900, again=True)
    failed: bool = flag("Run only what failed, or was kept from running, in the report that --report-dir holds.", False)
    minutes: int | None = flag(
        "For how long to run. What is left then is skipped. `explore` takes 10 by default, and then replays."
    )
    fail_fast: bool = flag("End the run at its first failure.", False)
    baseline: str | None = flag(f"Accept the findings that this file lists (with no value: {BASELINE}).", again=True)
    write_baseline: str | None = flag(f"Record this run's findings in a file (with no value: {BASELINE}).")
    stop_file: str | None = flag("A file whose appearance ends the run. It says why.")

    def __post_init__(self) -> None:
        """A command line gives numbers as text."""
        if self.nodes is not None and not str(self.nodes).isdecimal():
            raise UsageError(f"--nodes {self.nodes}: give a number of nodes.")
        for name in ("nodes", "repeat", "timeout", "minutes"):
            if (given := getattr(self, name)) is not None:
                object.__setattr__(self, name, whole_number(f"--{name}", given))
        for name in WITH_OPTIONAL_VALUE:
            if getattr(self, name) is True:
                object.__setattr__(self, name, BASELINE)


HELP = {
    **{declared.name: declared.metadata["help"] for declared in fields(RunFlags)},
    "workspace": "A workspace's path, such as root:demo. It is created if need be.",
    "resources": "Comma-separated resources to sync beyond the default ones: services, ingresses.",
    "workers": "How many scenarios run at once, each worker in an environment of its own (default: by cores).",
    "nightly": "Also write a workflow that runs `explore` each night, in shards.",
    "reports": "The reports' directories.",
    "seed": "Makes the same choices again (default: a random one, which is printed).",
    "resume": "An earlier search's report: what that has not tried comes first.",
    "plan": "A plan's YAML file.",
    "report": "A report's directory, or its results.json.",
    "step": "Pause before each step.",
    "until": "Stop after this step: its number, or the start of its title.",
    "node": "A node's name.",
    "folder": "Where to write (default: here).",
    "namespace": "The Service's namespace.",
    "service": "The Service's name.",
    "output": "The directory to write to. It is created if need be.",
    "days": "For how long the certificate is valid (default 365).",
    "force": "Replace files that exist.",
    "json": "Print JSON.",
    "component": "A bundled component's name, a component.yaml or its directory, a chart, kustomization or manifests.",
    "run_timeout": "Seconds after which a `run` step is ended (default: the component's own, or 600).",
    "source": "A chart, a kustomization or manifests: a path or an address. Default: look in the usual places.",
    "deploy": "Comma-separated components to deploy first.",
    "cluster": "Which of the environment's clusters (default: the first).",
}
REPEATABLE = tuple(declared.name for declared in fields(RunFlags) if declared.default == ())
DEFAULTS = {
    declared.name: declared.default if isinstance(declared.default, bool) else str(declared.default)
    for declared in fields(RunFlags)
    if declared.default not in (None, ())
}

ENVIRONMENT = (
    "environment",
    "provider",
    "workloads",
    "machine",
    "nodes",
    "k8s",
    "helm",
    "outbound",
    "host_loopback",
    "node_image",
    "kubeconfig",
    "context",
    "registry",
    "disruptive",
)
VARIANT = ("defect", "use", "set", "values", "image")
CHOICE = ("select", "failed", "shard")
BOUNDS = ("minutes", "fail_fast", "baseline", "write_baseline")
RUN = ("name", *ENVIRONMENT, *VARIANT, *CHOICE, "report_dir", "repeat", "keep", "strict", "timeout", "workers")


def whole_number(flag: str, text: str) -> int:
    if not str(text).isdecimal() or int(text) < 1:
        raise UsageError(f"{flag} {text}: this is not a positive whole number.")
    return int(text)
