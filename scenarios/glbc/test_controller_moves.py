from driverlab.scenario import equals

from .vocabulary import copied, hub_scenario


@hub_scenario(
    "glbc/controller-moves",
    "GLBC itself moves to another cluster, and hosts and trust stay the same",
    promise="With its state in the hub, GLBC is a workload that can move like any other.",
)
def test_controller_moves(lab, glbc):
    tenant = glbc.tenant("demo", glbc.east, glbc.west)
    tenant.deploy_echo()
    host, authority = tenant.is_served_by(glbc.east), glbc.authority()

    with lab.always(tenant.annotation("kuadrant.dev/host.generated"), equals(host)):
        with lab.step("Move GLBC"):
            old = glbc.running_in(glbc.east)
            glbc.workspace.sync(glbc.west)
            glbc.workspace.place_on(glbc.west)
            lab.eventually(copied(glbc.workspace, glbc.east, "Deployment"), equals([]))
            # Only once the old one is gone is it sure that the new one does the work.
            lab.eventually(old, equals([]))
            lab.eventually(glbc.running_in(glbc.west), equals([True]))

        with lab.step("From there it follows a change, and issues with the same authority"):
            lab.delete(tenant.workspace.object("Secret", "hcg-tls-echo"))
            tenant.workspace.place_on(glbc.east, glbc.west)
            tenant.is_served_by(glbc.east, glbc.west)
            lab.expect(glbc.authority() == authority, equals(True), "whether the authority is the same")
