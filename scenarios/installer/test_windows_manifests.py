from driverlab.scenario import ApiError, equals, has

from .vocabulary import installer_scenario

HOST_PROCESS = {
    "hostNetwork": True,
    "nodeSelector": {"kubernetes.io/os": "windows"},
    "securityContext": {"windowsOptions": {"hostProcess": True, "runAsUserName": "NT AUTHORITY\\SYSTEM"}},
}


def admitted(lab, obj):
    """The object is the chart's, so an invalid one fails a check, and is no mistake of the scenario's."""
    try:
        return lab.preview(obj)
    except ApiError as error:
        if error.reason in ("Invalid", "BadRequest"):
            lab.expect(str(error), equals(None), f"the API server's objection to the {obj['kind']}")
        raise


@installer_scenario(
    "windows-manifests",
    "For Windows the chart renders HostProcess pods that the API server accepts",
    promise="The installer and the uninstaller are DaemonSets of HostProcess containers. (They are not run here.)",
    needs=(),
)
def test_windows_manifests(lab, chart):
    objects = chart.release.template({"platform": "windows", "image": "example.com/installer:1"})
    pods = [obj["spec"]["template"]["spec"] for obj in objects if obj["kind"] == "DaemonSet"]

    with lab.step("The API server validates every object, and the pods that they would make"):
        accepted = [admitted(lab, obj) for obj in objects]
        pods = [
            admitted(lab, {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p"}, "spec": s})["spec"]
            for s in pods
        ]

    with lab.step("Both DaemonSets are HostProcess, and the Job stays on Linux"):
        lab.expect(
            [pod["initContainers"][0]["args"] for pod in pods], equals([["install"], ["uninstall"]]), "the commands"
        )
        for pod in pods:
            lab.expect(pod, has(HOST_PROCESS), "the pod")
        (job,) = (obj["spec"]["template"]["spec"] for obj in accepted if obj["kind"] == "Job")
        lab.expect(job["nodeSelector"], equals({"kubernetes.io/os": "linux"}), "the Job's node selector")
