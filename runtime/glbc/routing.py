"""Which host an Ingress gets, which addresses stand behind it, and when an old copy may go."""

import base64
import hashlib
import ipaddress
import json
from collections.abc import Collection

from driverlab.kube import Object, name_of
from runtime.common.placement import HELD, LEAVING, STATUS, by_cluster

HOST, REPLACED = "kuadrant.dev/host.generated", "kuadrant.dev/custom-hosts.replaced"
DELETE_AT, HOLDER = "kuadrant.dev/glbc-delete-at-", "kuadrant.dev/glbc-migration"
WEIGHT = 120


def host_for(uid: str, domain: str) -> str:
    """Derived from the Ingress's UID, so that no restart changes it and no tenant can claim another's."""
    return f"{base64.b32hexencode(hashlib.sha256(uid.encode()).digest()).decode().lower()[:20]}.{domain}"


def secret_name(ingress: Object) -> str:
    return f"hcg-tls-{name_of(ingress)}"


def is_address(text: object) -> bool:
    try:
        return isinstance(text, str) and bool(ipaddress.IPv4Address(text))
    except ValueError:
        return False


def addresses(ingress: Object) -> dict[str, list[str]]:
    """Each cluster's IPv4 addresses for this Ingress."""
    found = {}
    for cluster, text in by_cluster(ingress, STATUS).items():
        entries = json.loads(text).get("loadBalancer", {}).get("ingress") or []
        found[cluster] = sorted({e["ip"] for e in entries if is_address(e.get("ip"))})
    return {cluster: listed for cluster, listed in found.items() if listed}


def announced(ingress: Object) -> dict[str, list[str]]:
    """A cluster that is being left stays in DNS until its successor serves."""
    leaving, known = by_cluster(ingress, LEAVING), addresses(ingress)
    staying = {cluster: listed for cluster, listed in known.items() if cluster not in leaving}
    return staying or {cluster: listed for cluster, listed in known.items() if leaving[cluster]}


def endpoints(ingress: Object, host: str, ttl: int) -> list[Object]:
    weights = {ip: max(WEIGHT // len(listed), 1) for listed in announced(ingress).values() for ip in listed}
    common = {"dnsName": host, "recordType": "A", "recordTTL": ttl}
    return [
        {
            **common,
            "targets": [ip],
            "setIdentifier": ip,
            "providerSpecific": [{"name": "aws/weight", "value": str(weight)}],
        }
        for ip, weight in sorted(weights.items())
    ]


def spec_for(ingress: Object, host: str) -> Object:
    rules = [{**rule, "host": host} for rule in ingress["spec"].get("rules") or []]
    return {"rules": rules or None, "tls": [{"hosts": [host], "secretName": secret_name(ingress)}]}


def annotations_for(ingress: Object, host: str, answered: Collection[str] | None, now: float, ttl: int) -> Object:
    """`answered` is what DNS says of the host now; None if it could not be asked. None removes an annotation."""
    marks: Object = {HOST: host}
    if custom := sorted({rule["host"] for rule in ingress["spec"].get("rules") or [] if rule.get("host")} - {host}):
        marks[REPLACED] = ",".join(custom)
    known, serving, timers = addresses(ingress), announced(ingress), by_cluster(ingress, DELETE_AT)
    marks |= {
        key: value for cluster in serving for key, value in ((HELD + cluster, HOLDER), (DELETE_AT + cluster, None))
    }
    for cluster in by_cluster(ingress, HELD).keys() - serving.keys():
        if cluster in timers:
            if now >= float(timers[cluster]):
                marks |= {HELD + cluster: None, DELETE_AT + cluster: None}
        elif answered is not None and not set(known.get(cluster, [])) & set(answered):
            # From now, when DNS has been seen to change; the extra seconds are for requests under way.
            marks[DELETE_AT + cluster] = str(int(now) + ttl + 2)
    return marks
