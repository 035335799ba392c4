from driverlab.scenario import contains, equals, one_of

from .vocabulary import PARTS, are_clean, installer_scenario


@installer_scenario(
    "upgrade",
    "An upgrade replaces the DLL in one step",
    promise="On an upgrade the installer runs on each host again.",
)
def test_upgrade(lab, chart, host):
    chart.install(host, pluginVersion="1")
    old = host.dll().now()

    with lab.step("Upgrade the chart"), lab.always(host.parts(), equals(PARTS)):
        with lab.always(host.dll(), one_of(old, old.replace("version 1", "version 2"))):
            chart.upgrade(pluginVersion="2")
            lab.eventually(host.dll(), contains("version 2"), within=30, measure="upgrade")

    with lab.step("The upgraded release uninstalls cleanly"):
        chart.uninstall().wait()
        are_clean(lab, host)
