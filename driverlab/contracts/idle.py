"""The API writes of a component that has nothing to do, and their rule. Any contract can use them."""

import re
from collections import Counter
from collections.abc import Collection

from driverlab.components import health
from driverlab.components.installation import installed
from driverlab.contracts import differences
from driverlab.kube import Client, Object, name_of
from driverlab.plans.target import Target
from driverlab.scenario import CannotObserve, Lab
from driverlab.scenario.checks.record import Fact, Record, Violation, rule
from driverlab.scenario.checks.rules import PRACTICE, Rule, Severity

IDLES = Rule("component.idles", "An idle component does not keep writing to the API.", PRACTICE, Severity.WARNING)
ROUNDS, ROUND_SECONDS, READY_SECONDS = 4, 5, 20
WRITES = ["create", "update", "patch", "delete", "deletecollection"]
# Heartbeats, reports, and questions that are sent as a create.
EXCEPTED = [
    *["leases", "events", "serviceaccounts/token", "tokenreviews"],
    *["subjectaccessreviews", "selfsubjectaccessreviews", "localsubjectaccessreviews"],
]
# Older programs keep their lease in this annotation.
LEADER, LOCKS = "control-plane.alpha.kubernetes.io/leader", {"v1/ConfigMap": "configmaps", "v1/Endpoints": "endpoints"}
# Ahead of Kubernetes' own schemas for service accounts.
PRECEDENCE = 50
METRIC = re.compile(r"^apiserver_(flowcontrol_dispatched_requests|request)_total\{(.*)\} (\S+)$", re.MULTILINE)
Account = tuple[str, str]
"""A service account's namespace and name."""


@rule(IDLES, on="idle-writes")
def idles(rounds: Fact, _: Record) -> Violation | None:
    """Work that was left over comes to an end, so only an account that writes in every round counts."""
    accounts = set.intersection(*(set(each["by_account"]) for each in rounds.value))
    if not accounts:
        return None
    seconds, lines = rounds["seconds"] * len(rounds.value), []
    for account in sorted(accounts):
        count = sum(each["by_account"][account] for each in rounds.value)
        lines.append(f"{count} writes in {seconds} s by the service account {account}")
    if requests := set.intersection(*(set(each["in_cluster"]) for each in rounds.value)):
        lines.append(f"the cluster's steady writes meanwhile: {', '.join(sorted(requests))}")
    cause = "The component keeps writing to the API server while it has nothing to do."
    symptom = "it loads the API server and fills the audit log, even if the writes change nothing"
    return Violation(cause, differences.listed(lines), symptom, fatal=False)


def observe(target: Target) -> None:
    """Record the component's writes, round by round, until a round has none.

    No watch shows a write that changes nothing. The API server counts requests by FlowSchema, so each of the
    component's service accounts gets one.
    """
    lab = target.lab
    lab.checker.judge.include([idles])
    if not (accounts := _accounts(target)):
        target.not_checked("idle writes, since the component runs no pod", IDLES)
        return
    counted = {lab.unique(f"writes-{number}"): account for number, account in enumerate(accounts)}
    excepted = [_writes(EXCEPTED), *_locks(lab.api)]
    schemas = [lab.apply(_schema(lab, lab.unique("excepted"), PRECEDENCE, accounts, excepted))]
    schemas += [lab.apply(_schema(lab, name, PRECEDENCE + 1, [counted[name]], [_writes(["*"])])) for name in counted]

    def are_in_force() -> bool:
        return all((lab.api.current(each.manifest) or {}).get("status") for each in schemas)

    if not target.wait_until(are_in_force, READY_SECONDS):
        raise CannotObserve("The API server has not taken up the FlowSchemas that count the component's writes.")
    rounds: list[Object] = []
    while len(rounds) < ROUNDS and all(each["by_account"] for each in rounds):
        server, by_schema, by_request = _counts(lab.api)
        target.pause(ROUND_SECONDS)
        server_now, by_schema_now, by_request_now = _counts(lab.api)
        if server_now != server or len(_api_servers(lab.api)) > 1:
            target.not_checked("idle writes, since several API servers each count their own", IDLES)
            return
        by_account = {"/".join(counted[name]): n for name, n in (by_schema_now - by_schema).items() if name in counted}
        rounds.append({"by_account": by_account, "in_cluster": by_request_now - by_request})
    lab.delete(*schemas)
    target.record("idle-writes", rounds, seconds=ROUND_SECONDS)


def _accounts(target: Target) -> list[Account]:
    api, record = target.lab.api, installed(target.lab.cluster).get(target.component.name)
    workloads = filter(None, (api.current(piece.reference()) for piece in (record.workloads if record else [])))
    pods = [pod for workload in workloads for pod in health.pods_of(api, workload)]
    return sorted({(pod["metadata"]["namespace"], pod["spec"]["serviceAccountName"]) for pod in pods})


def _writes(resources: list[str], namespace: str = "*") -> Object:
    scope = {"namespaces": [namespace], "clusterScope": namespace == "*"}
    return {"verbs": WRITES, "apiGroups": ["*"], "resources": resources, **scope}


def _locks(api: Client) -> list[Object]:
    return [
        _writes([plural], obj["metadata"]["namespace"])
        for kind, plural in LOCKS.items()
        for obj in api.select(kind)
        if LEADER in (obj["metadata"].get("annotations") or {})
    ]


def _schema(lab: Lab, name: str, precedence: int, accounts: Collection[Account], requests: list[Object]) -> Object:
    subjects = [{"kind": "ServiceAccount", "serviceAccount": {"namespace": ns, "name": own}} for ns, own in accounts]
    spec = {
        "matchingPrecedence": precedence,
        # The level that a service account's requests have anyway.
        "priorityLevelConfiguration": {"name": "workload-low"},
        "rules": [{"subjects": subjects, "resourceRules": requests}],
    }
    version = lab.api.resource("FlowSchema").api_version
    return {"apiVersion": version, "kind": "FlowSchema", "metadata": {"name": name}, "spec": spec}


def _counts(api: Client) -> tuple[list[str], Counter[str], Counter[str]]:
    """Return when the server started, its requests by FlowSchema, and everybody's writes by verb and resource."""
    metrics = api.send("GET", "/metrics").data.decode()
    by_schema, by_request = Counter[str](), Counter[str]()
    for metric, text, value in METRIC.findall(metrics):
        labels = dict(re.findall(r'(\w+)="([^"]*)"', text))
        if metric != "request":
            by_schema[labels["flow_schema"]] += int(float(value))
        elif labels["verb"] in ("POST", "PUT", "PATCH", "APPLY", "DELETE"):
            resource = "/".join(filter(None, (labels["resource"], labels["subresource"])))
            if resource not in EXCEPTED:
                by_request[f"{labels['verb']} {resource}"] += int(float(value))
    if not by_schema:
        raise CannotObserve("The API server does not count its requests by FlowSchema.")
    return re.findall(r"^process_start_time_seconds .*", metrics, re.MULTILINE), by_schema, by_request


def _api_servers(api: Client) -> set[str]:
    leases = api.select("coordination.k8s.io/v1/Lease", "kube-system", labels="apiserver.kubernetes.io/identity")
    return {name_of(lease) for lease in leases}
