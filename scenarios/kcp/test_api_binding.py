from driverlab.scenario import equals

from ..glbc.vocabulary import RECORD, hub_scenario


@hub_scenario(
    "kcp/api-binding",
    "A workspace is served only while it binds GLBC's API",
    promise="GLBC targets only the workspaces that have its API bound.",
    needs=("kcp",),
)
def test_api_binding(lab, glbc):
    neighbour = glbc.tenant("neighbour", glbc.east)
    tenant = glbc.tenant("demo", glbc.east, bind=False)
    tenant.deploy_echo()

    with lab.step("Before binding there is no DNSRecord API, and GLBC passes the Ingress over"):
        with lab.always(tenant.annotation("kuadrant.dev/host.generated"), equals(None)):
            neighbour.deploy_echo()
            neighbours_host = neighbour.is_served_by(glbc.east)
        lab.expect(tenant.workspace.serves(RECORD), equals(False))

    binding = tenant.bind()
    host = tenant.is_served_by(glbc.east)

    with lab.step("The export's own URL, used from the host, shows both workspaces"):
        endpoints = glbc.workspace.object("apis.kcp.io/v1alpha1/APIExportEndpointSlice", "glbc")
        view = glbc.workspace.reach(f"{endpoints.field('status.endpoints[0].url').now()}/clusters/*")
        lab.expect(
            len(view.request("GET", "/apis/kuadrant.dev/v1/dnsrecords")["items"]), equals(2), "the number of records"
        )

    with lab.step("After unbinding nothing is served for it"):
        lab.delete(binding)
        lab.eventually(tenant.workspace.serves(RECORD), equals(False))
        lab.eventually(glbc.answers(host), equals([]), within=20)
        lab.expect(glbc.answers(neighbours_host).map(len), equals(1))
