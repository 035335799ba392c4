from driverlab.scenario import contains, equals

from .vocabulary import INSTALL, Host, are_clean, installer_scenario


@installer_scenario(
    "install",
    "The chart installs the plugin on the selected hosts only",
    promise="An init container installs the plugin on each selected host, and its log holds the result.",
    nodes=2,
)
def test_install(lab, chart, host):
    bystander = Host(lab, lab.node(lab.nodes[1])).furnish()

    with lab.step("Install the chart"):
        chart.install(host)

    with lab.step("The result is in the init container's log, and the main container only pauses"):
        pod = host.pod(INSTALL)
        lab.expect(pod.logs("installer"), contains("installed the plugin"))
        lab.expect(pod.logs("pause"), equals(""))

    with lab.step("The other node is untouched"):
        lab.expect([pod.node for pod in lab.pods(INSTALL)], equals([host.name]), "the nodes of the install pods")
        are_clean(lab, bystander)
