from driverlab.scenario import equals

from .vocabulary import hub_scenario


@hub_scenario(
    "glbc/two-clusters",
    "A workload on two clusters has both addresses in DNS",
    promise="GLBC balances an Ingress over every workload cluster that serves it.",
)
def test_two_clusters(lab, glbc):
    tenant = glbc.tenant("demo", glbc.east, glbc.west)
    tenant.deploy_echo()

    with lab.step("Place it on both"):
        tenant.workspace.place_on(glbc.east, glbc.west)
        tenant.is_served_by(glbc.east, glbc.west)
        lab.eventually(tenant.deployment.field("status.readyReplicas"), equals(2))

    with lab.step("Take it off one"):
        tenant.workspace.place_on(glbc.west)
        tenant.is_served_by(glbc.west)
