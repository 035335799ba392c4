from driverlab.scenario import contains, equals

from .vocabulary import CCG_KEY, PARTS, are_clean, installer_scenario


@installer_scenario(
    "manual",
    "install, status and uninstall work by hand",
    promise="Without the chart, the installer's own commands install and uninstall the plugin.",
)
def test_manual(lab, chart, host):
    with lab.step("Put the installer on the host, with no release"):
        (spec,) = (
            o["spec"]["template"]["spec"]
            for o in chart.release.template(chart.values)
            if o["metadata"]["name"].endswith("-install")
        )
        installer, idler = spec.pop("initContainers")[0], spec["containers"][0]
        idler["volumeMounts"] = installer["volumeMounts"]
        shell = lab.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "shell"}, "spec": spec})
        lab.eventually(shell.ready(), equals(True))

    def run(command):
        return shell.run(*installer["command"], command, check=command != "status").text

    with lab.step("Install, twice"):
        lab.expect(run("status"), equals("absent\n"), "status")
        run("install")
        run("install")
        lab.expect(host.parts(), equals(PARTS))
        lab.expect(run("status"), equals("installed\n"), "status")

    with lab.stricter("status names what is missing, and install fixes it"):
        host.node.run("rm", "-r", f"{host.root}/{CCG_KEY}")
        lab.expect(run("status"), contains("partial\nmissing: HKLM\\SYSTEM"), "status")
        run("install")
        lab.expect(host.parts(), equals(PARTS))

    with lab.step("Uninstall, twice"):
        run("uninstall")
        run("uninstall")
        are_clean(lab, host)
