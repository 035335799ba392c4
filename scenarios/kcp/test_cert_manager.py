from driverlab.scenario import equals, is_not, one_of

from ..glbc.vocabulary import CERT_MANAGER, Glbc, copied, echo_of, hub_scenario

CERTIFICATE = "cert-manager.io/v1/Certificate"


@hub_scenario(
    "kcp/cert-manager",
    "cert-manager, deployed through GLBC's workspace, issues the certificate that is served",
    promise="cert-manager is synced into the workload cluster without its webhooks, and operates on GLBC's workspace.",
    needs=("kcp",),
    deploys=(CERT_MANAGER,),
    walkthrough=True,
)
def test_cert_manager(lab):
    glbc = Glbc(lab, runs_in="east", cert_manager=True)

    with lab.step("It runs beside GLBC, in a cluster that has none of its APIs"):
        lab.expect(copied(glbc.workspace, glbc.east, "Deployment"), equals(["cert-manager", "glbc"]))
        lab.expect(glbc.east.serves(CERTIFICATE), equals(False))

    tenant = glbc.tenant("demo", glbc.west)
    tenant.deploy_echo()
    host = tenant.host()
    issued, given = glbc.workspace.object("Secret", host), tenant.workspace.object("Secret", "hcg-tls-echo")

    with lab.step("It issues the host's certificate in GLBC's workspace, and GLBC hands that to the tenant"):
        lab.eventually(glbc.workspace.object(CERTIFICATE, host).condition("Ready"), equals("True"), within=30)
        first = lab.eventually(issued.field('data["tls.crt"]'), is_not(equals(None)))
        lab.eventually(given.field('data["tls.crt"]'), equals(first), within=30)

    with lab.step("The echo service replies over HTTPS"):
        tenant.is_served_by(glbc.west)
        lab.expect(glbc.reply(host), equals(f"{echo_of(glbc.west)}\n"))

    with lab.step("Delete both Secrets: a new certificate is issued, and handed on"):
        lab.delete(issued)
        second = lab.eventually(issued.field('data["tls.crt"]'), is_not(one_of(None, first)), within=30)
        lab.delete(given)
        lab.eventually(given.field('data["tls.crt"]'), equals(second), within=30)
        tenant.is_served_by(glbc.west)
