from driverlab.scenario import contains, equals, matches

from .vocabulary import DLL, INSTALL, REGSVCS, UNINSTALL, are_clean, exit_code, installer_scenario


@installer_scenario(
    "uninstall-overlap",
    "An uninstaller waits for an installer that is still writing",
    promise="Install and uninstall do not run on one host at the same time.",
)
def test_uninstall_overlap(lab, chart, host):
    with lab.step("Install, and hold the installer between the DLL and the registry keys"):
        hold = host.hold(REGSVCS)
        chart.install()
        lab.eventually(hold.reached(), equals(True))
        lab.expect(host.parts(), contains(DLL))
        installer = host.pod(INSTALL)
        # The release's own account will have gone with it.
        late = installer.state().now()["spec"] | {"serviceAccountName": "default", "serviceAccount": "default"}

    with lab.step("Uninstall: Helm does not wait for the installer, so the uninstaller must"):
        with lab.always(host.parts(), contains(DLL)):
            uninstall = chart.uninstall()
            lab.eventually(host.pod(UNINSTALL).logs("uninstaller"), matches(r"\S"))

    with lab.step("Let the installer go on"):
        hold.release()
        uninstall.wait()
        lab.eventually(installer.exists(), equals(False))
        are_clean(lab, host)

    with lab.stricter("An installer of the same release that starts even later installs nothing"):
        straggler = lab.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "straggler"}, "spec": late})
        lab.eventually(exit_code(straggler), equals(0))
        are_clean(lab, host)
