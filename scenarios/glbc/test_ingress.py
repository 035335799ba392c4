from driverlab.scenario import equals, has

from .vocabulary import RECORD, TTL, address, hub_scenario


@hub_scenario(
    "glbc/ingress",
    "An Ingress gets a host, a DNS record and a certificate",
    promise="GLBC, running in a workload cluster, serves the Ingresses of the workspaces that use it.",
)
def test_ingress(lab, glbc):
    tenant = glbc.tenant("demo", glbc.east)
    tenant.deploy_echo()

    with lab.step("It is served under its generated host"):
        host = tenant.is_served_by(glbc.east, measure="apply to DNS")

    with lab.step("The Ingress and its DNSRecord say so"):
        lab.expect(tenant.ingress.field("spec.rules[0].host"), equals(host))
        lab.expect(tenant.ingress.field("spec.tls"), equals([{"hosts": [host], "secretName": "hcg-tls-echo"}]))
        lab.expect(tenant.annotation("kuadrant.dev/custom-hosts.replaced"), equals("echo.example.com"))
        record = tenant.workspace.object(RECORD, "echo")
        lab.expect(
            record.field("spec.endpoints[0]"), has({"dnsName": host, "targets": [address(glbc.east)], "recordTTL": TTL})
        )
        lab.eventually(record.field("status.zones[0].conditions[0].reason"), equals("ProviderSuccess"))
