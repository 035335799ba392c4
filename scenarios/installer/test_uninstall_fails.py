from driverlab.scenario import contains, equals, is_not, matches

from .vocabulary import CCG_KEY, are_clean, installer_scenario


@installer_scenario(
    "uninstall-fails",
    "A key that cannot be removed fails the uninstall, and cleanup finishes it",
    promise="Helm continues only once the plugin has been uninstalled from each host.",
)
def test_uninstall_fails(lab, chart, host):
    chart.install(host)
    denial = f"{host.root}/{CCG_KEY}/deny-delete"

    with lab.step("Uninstall while one registry key may not be deleted"):
        host.node.run("touch", denial)
        lab.expect(chart.uninstall().wait(check=False).status, is_not(equals(0)), "Helm's exit status")
        lab.expect(host.parts(), contains(CCG_KEY))

    with lab.stricter("The Job's log names the host and the key"):
        lab.expect(chart.job_log(), matches(f"{host.name}: .*COMClasses.* is denied"))

    with lab.step("Fix the cause, and finish the documented way"):
        host.node.run("rm", denial)
        chart.finish()
        are_clean(lab, host)
