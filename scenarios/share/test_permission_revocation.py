from driverlab.scenario import equals

from .vocabulary import becomes, consumer, sees, share_scenario, shared


@share_scenario(
    "permission-revocation",
    "Losing the right to a Share empties the volume",
    promise="When the pod's account may no longer get the Share, its data is removed from the volume.",
)
def test_permission_revocation(lab):
    ways = {
        "Delete the binding": lambda grant: lab.delete(grant.binding),
        "Delete the role": lambda grant: lab.delete(grant.role),
        "Edit the rule": lambda grant: grant.role.patch(
            [{"op": "replace", "path": "/rules/0/verbs", "value": ["list"]}]
        ),
    }
    with lab.step("Start three pods, each with its own Share and right"):
        shares = {way: shared(lab, f"share-{n}") for n, way in enumerate(ways)}
        pods = {way: consumer(lab, f"consumer-{n}", of=f"share-{n}") for n, way in enumerate(ways)}

    for way, revoke in ways.items():
        with lab.step(way, carry_on=True):
            sees(lab, pods[way], shares[way].files)
            with lab.always(pods[way].restarts(), equals(0)):
                revoke(shares[way].grant)
                becomes(lab, pods[way], {}, way.lower(), after="revocation")
