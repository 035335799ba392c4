from driverlab.scenario import contains, equals

from ..glbc.vocabulary import hub_scenario


@hub_scenario(
    "kcp/restart",
    "State survives a restart of kcp, and traffic does not notice",
    promise="GLBC relies on the durability of the data in kcp.",
    needs=("kcp",),
)
def test_restart(lab, glbc):
    tenant = glbc.tenant("demo", glbc.east, glbc.west)
    tenant.deploy_echo()
    host = tenant.is_served_by(glbc.east)
    visitor = glbc.visitor(host)
    first = lab.eventually(visitor.map(lambda seen: seen[:1]), contains(glbc.reply(host).now().strip()))

    with lab.step("Kill kcp, and start it again"):
        tenant.workspace.restart_api_server()
        lab.eventually(tenant.annotation("kuadrant.dev/host.generated"), equals(host))
        lab.expect(visitor, equals(first))

    with lab.step("The syncers and GLBC carry on"):
        tenant.workspace.place_on(glbc.east, glbc.west)
        tenant.is_served_by(glbc.east, glbc.west)
