from driverlab.scenario import equals

from .vocabulary import PARTS, installer_scenario, join


@installer_scenario(
    "node-joins",
    "A host that joins later gets the plugin",
    promise="The installer is scheduled onto every Windows host in the cluster.",
    needs=("node-access", "node-join"),
)
def test_node_joins(lab, chart, host):
    chart.install(host)

    with lab.step("Add a node"):
        newcomer = join(lab)
        lab.eventually(newcomer.parts(), equals(PARTS), within=30, measure="join to installed")
