from driverlab.scenario import contains, equals

from .vocabulary import JOB, PARTS, REG, UNINSTALL, are_clean, exit_code, installer_scenario


@installer_scenario(
    "uninstall-waits",
    "Helm does not return while one host is unfinished",
    promise="A Job makes Helm wait until the uninstall DaemonSet has done its work.",
    nodes=2,
)
def test_uninstall_waits(lab, chart, hosts):
    quick, slow = hosts
    chart.install(*hosts)

    with lab.step("Uninstall, with one host's uninstaller held"), slow.hold(REG) as hold:
        uninstall = chart.uninstall()
        with lab.always(uninstall.status(), equals(None)):
            lab.eventually(hold.reached(), equals(True))
            lab.eventually(exit_code(quick.pod(UNINSTALL)), equals(0))
            # Helm goes on when the Job ends, so the Job must outlast the held uninstaller.
            phases = lab.objects("Pod", labels=JOB).map(
                lambda pods: [pod["status"]["phase"] for pod in pods], "the phases of the Job's pods"
            )
            lab.eventually(phases, contains("Running"))
            with lab.always(phases, equals(["Running"])), lab.always(slow.parts(), equals(PARTS), lasting=2):
                pass

    with lab.step("Once it has finished, Helm returns"):
        uninstall.wait()
        are_clean(lab, *hosts)
