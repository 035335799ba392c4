from driverlab.scenario import equals

from ..glbc.vocabulary import Glbc, copied, echo_of, hub_scenario


@hub_scenario(
    "kcp/glbc-walkthrough",
    "The proposal's script, on today's kcp, ends with an HTTPS reply",
    promise="GLBC is deployed through kcp, exports its API, and serves a user workspace's sample application.",
    needs=("kcp",),
    walkthrough=True,
)
def test_glbc_walkthrough(lab):
    glbc = Glbc(lab, runs_in="east")

    with lab.step("GLBC runs as a pod in its workload cluster"):
        lab.expect(copied(glbc.workspace, glbc.east, "Deployment"), equals(["glbc"]))

    tenant = glbc.tenant("demo", glbc.west)
    tenant.deploy_echo()

    with lab.step("DNS answers, and the echo service replies through Traefik"):
        host = tenant.is_served_by(glbc.west, measure="apply to DNS")
        lab.expect(glbc.reply(host), equals(f"{echo_of(glbc.west)}\n"))

    with lab.step("GLBC's state is in kcp"):
        lab.expect(glbc.workspace.object("Secret", "glbc-ca").exists(), equals(True))
