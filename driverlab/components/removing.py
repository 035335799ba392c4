"""Taking a component out of a cluster."""

from collections.abc import Collection, Sequence

from driverlab.components import charts, commands, health
from driverlab.components.installation import Installation, Piece, Release, Undo
from driverlab.errors import ComponentFailure
from driverlab.kube import Client, Object, describe
from driverlab.progress import working
from driverlab.providers import ownership
from driverlab.providers.protocol import Cluster
from driverlab.waiting import poll, scaled

GONE_SECONDS = 120
# Slow to delete, and harmless to whatever comes next.
SLOW = ("Namespace", "CustomResourceDefinition")


def undeploy(cluster: Cluster, record: Installation, *, helm: str | None = None, sparing: Collection[str] = ()) -> None:
    """Return once the component is gone, apart from objects of the spared kinds."""
    with working(f"Removing {record.name}"):
        record.fingerprint = ""
        record.save(cluster)
        remove(cluster, record, [piece for piece in record.pieces if piece.kind not in sparing], helm=helm)
    record.pieces = [piece for piece in record.pieces if piece.kind in sparing]
    record.workloads, record.csi = [], None
    if record.pieces:
        record.save(cluster)
    else:
        record.forget(cluster)


def remove(cluster: Cluster, record: Installation, pieces: Sequence[Piece], *, helm: str | None) -> None:
    deleted: list[Object] = []
    for piece in reversed(pieces):
        if isinstance(piece, Release):
            if cluster.may_remove(ownership.release(piece.name, str(piece.namespace))):
                with commands.guarded(cluster, commands.variables(cluster, helm), removing=True) as environment:
                    charts.uninstall(piece.name, str(piece.namespace), environment, scaled(GONE_SECONDS))
        elif isinstance(piece, Undo):
            with commands.guarded(cluster, commands.variables(cluster, helm), removing=True) as environment:
                commands.run(piece.argv, environment, folder=record.folder)
        elif (obj := cluster.api.remaining(piece.reference())) and cluster.may_remove(obj):
            pods = health.pods_of(cluster.api, obj)
            if cluster.delete(obj):
                deleted += [obj]
                # A program may need its rights as it shuts down, so those go after it has.
                wait_until_gone(cluster.api, pods)
    wait_until_gone(cluster.api, deleted)


def wait_until_gone(api: Client, objects: Sequence[Object], seconds: float = GONE_SECONDS) -> None:
    left = list(objects)

    def gone() -> bool:
        found = [(obj, api.remaining(obj)) for obj in left]
        left[:] = [now for obj, now in found if now and now["metadata"]["uid"] == obj["metadata"].get("uid")]
        return not left

    def failure() -> Exception:
        return ComponentFailure(f"Still there after {scaled(seconds):g} s: {'; '.join(map(_holding, left))}.")

    poll(gone, seconds, failure)


def _holding(obj: Object) -> str:
    finalizers = obj["metadata"].get("finalizers") or []
    conditions = (obj.get("status") or {}).get("conditions") or [] if obj["kind"] == "Namespace" else []
    reasons = [f"finalizer {name}" for name in finalizers] + [c["message"] for c in conditions if c["status"] == "True"]
    return describe(obj) + (f" ({', '.join(reasons)})" if reasons else "")
