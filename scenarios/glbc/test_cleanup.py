from driverlab.scenario import equals

from .vocabulary import RECORD, copied, hub_scenario


@hub_scenario(
    "glbc/cleanup",
    "Deleting a workload removes its DNS name, record, certificate and copies",
    promise="What GLBC and the syncer keep for an object lasts as long as the object.",
)
def test_cleanup(lab, glbc):
    tenant = glbc.tenant("demo", glbc.east)
    tenant.deploy_echo()
    host, workspace = tenant.is_served_by(glbc.east), tenant.workspace

    with lab.step("Delete the Ingress"):
        lab.delete(tenant.ingress)
        lab.eventually(glbc.answers(host), equals([]), within=20, measure="delete to DNS")
        for leftover in (workspace.object(RECORD, "echo"), workspace.object("Secret", "hcg-tls-echo")):
            lab.eventually(leftover.exists(), equals(False), within=20)
        lab.eventually(copied(workspace, glbc.east, "Ingress"), equals([]), within=20)

    with lab.step("Delete the namespace"):
        lab.delete(workspace.object("Namespace", workspace.namespace))
        for kind in ("Deployment", "Service", "Secret"):
            lab.eventually(copied(workspace, glbc.east, kind), equals([]), within=30)
