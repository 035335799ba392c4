from driverlab.scenario import contains, equals, is_not

from .vocabulary import PARTS, are_clean, installer_scenario


@installer_scenario(
    "unreachable-node",
    "A NotReady host fails the uninstall instead of keeping the plugin unnoticed",
    promise="Helm continues only once the plugin has been uninstalled from each host.",
    needs=("node-access", "node-faults"),
    nodes=2,
)
def test_unreachable_node(lab, chart, hosts):
    healthy, lost = hosts
    chart.install(*hosts)

    with lab.step("Uninstall while one node is NotReady"), lost.node.stop_kubelet():
        lab.eventually(lost.node.field("spec.taints[effect=NoSchedule].key"), contains("unreachable"), within=90)
        lab.expect(chart.uninstall().wait(check=False).status, is_not(equals(0)), "Helm's exit status")
        with lab.stricter("The Job's log names the node"):
            lab.expect(chart.job_log(), contains(f"{lost.name}: the node is not Ready"))
        lab.expect(lost.parts(), equals(PARTS))
        are_clean(lab, healthy)

    with lab.step("The node is back and Helm has purged the release: finish the documented way"):
        lab.expect(
            lab.helm("status", chart.release.name).wait(check=False).complaint, contains("not found"), "helm status"
        )
        chart.finish()
        are_clean(lab, *hosts)
