"""What each flag means, said once for the tasks and for the pytest plugin."""

from driverlab.errors import UsageError

HELP = {
    "name": "The environment's name.",
    "nodes": "The number of nodes (default 2).",
    "environment": "A YAML file that describes the environment. Flags override it.",
    "provider": "local, kind, existing or kcp. Default: local, or kind where that cannot run.",
    "workloads": "For kcp: what makes its workload clusters, local or kind.",
    "workspace": "A workspace's path, such as root:demo. It is created if need be.",
    "resources": "Comma-separated resources to sync beyond the default ones: services, ingresses.",
    "k8s": "The Kubernetes minor version: 1.34 (the default), 1.33 or 1.32.",
    "node_image": "For kind: a node image in place of the official one.",
    "kubeconfig": "For existing: the cluster's kubeconfig file.",
    "context": "For existing: the kubeconfig's context (default: its current one).",
    "registry": "For existing: where built images are pushed, such as registry.example.com/team.",
    "outbound": "For local: let pods reach the networks that this machine can.",
    "helm": "Helm's major version: 4 (the default) or 3.",
    "select": "Comma-separated ids, folders or globs, such as share or */driver-restart.",
    "path": "A folder of your own scenarios, in place of the bundled ones.",
    "defect": "Plant one defect from fixtures/defects/.",
    "use": "A component.yaml that stands in for the bundled component of the same name. Repeatable.",
    "set": "KEY=VALUE: a component's setting, or else a value of its Helm chart. Repeatable.",
    "image": "OLD=NEW: use another image. Repeatable.",
    "check": "The component that the contract scenarios check.",
    "upgrade_from": "The component.yaml of an older version, to upgrade from under mounted volumes.",
    "shard": "I/N: run the I-th of N parts of the scenarios.",
    "workers": "How many scenarios run at once, each worker in an environment of its own (default: by cores).",
    "only_scenarios": "Leave out the tests that are not scenarios.",
    "step": "Pause before each step.",
    "until": "Stop after this step: its number, or the start of its title.",
    "node": "A node's name.",
    "folder": "Where to write (default: here).",
    "report_dir": "Where the reports go (default driverlab-report).",
    "repeat": "Run each scenario this many times.",
    "keep": "Leave the environment up if a scenario fails.",
    "strict": "Count a skip as a failure.",
    "namespace": "The Service's namespace.",
    "service": "The Service's name.",
    "output": "The folder to write to. It is created if need be.",
    "days": "For how long the certificate is valid (default 365).",
    "force": "Replace files that exist.",
    "json": "Print JSON.",
    "component": "A bundled component's name, or the path of a component.yaml or of its folder.",
    "cluster": "Which of the environment's clusters (default: the first).",
}
REPEATABLE = ("use", "set", "image")
DEFAULTS = {"report_dir": "driverlab-report", "repeat": "1", "keep": False, "strict": False, "outbound": False}

ENVIRONMENT = (
    "environment",
    "provider",
    "workloads",
    "nodes",
    "k8s",
    "helm",
    "outbound",
    "node_image",
    "kubeconfig",
    "context",
    "registry",
)
VARIANT = ("defect", "use", "set", "image")
RUN = ("name", *ENVIRONMENT, *VARIANT, "select", "report_dir", "repeat", "keep", "strict", "shard", "workers")


def whole_number(flag: str, text: str) -> int:
    if not str(text).isdecimal() or int(text) < 1:
        raise UsageError(f"{flag} {text}: this is not a positive whole number.")
    return int(text)
