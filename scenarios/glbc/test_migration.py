from driverlab.scenario import contains, equals

from .vocabulary import TTL, copied, echo_of, hub_scenario


@hub_scenario(
    "glbc/migration",
    "A workload moves without one failed request, even while DNS is slow to change",
    promise="Workloads can move between clusters.",
    needs=("hub", "node-access"),
)
def test_migration(lab, glbc):
    east, west = glbc.east, glbc.west
    tenant = glbc.tenant("demo", east, west)
    tenant.deploy_echo()
    visitor = glbc.visitor(tenant.is_served_by(east))
    lab.eventually(visitor, equals([echo_of(east)]))
    old_copy = copied(tenant.workspace, east, "Deployment")

    with lab.step("Move it while DNS takes no changes: the old copy stays"), glbc.dns.freeze("publisher"):
        with lab.always(old_copy, equals(["echo"])):
            tenant.workspace.place_on(west)
            lab.eventually(tenant.deployment.field("status.readyReplicas"), equals(2))
            with lab.always(visitor, equals([echo_of(east)]), lasting=2 * TTL + 2):
                pass

    with lab.step("DNS changes, and after its TTL the old copy goes"):
        lab.eventually(old_copy, equals([]), measure="DNS back to old copy gone")
        lab.eventually(visitor, contains(echo_of(west)))
        lab.expect(visitor, equals([echo_of(east), echo_of(west)]))
