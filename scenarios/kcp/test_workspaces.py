from driverlab.scenario import equals

from ..glbc.vocabulary import copied, hub_scenario


@hub_scenario(
    "kcp/workspaces",
    "Two workspaces with the same names stay apart, in kcp and in a shared cluster",
    promise="GLBC and its users each have a dedicated workspace.",
    needs=("kcp",),
)
def test_workspaces(lab):
    east, workspaces = lab.at("east"), {name: lab.workspace(name) for name in ("red", "blue")}

    with lab.step("Make the same object in both, and one more in only one"):
        for name, workspace in workspaces.items():
            workspace.apply(
                {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "colour"}, "data": {"is": name}}
            )
        with lab.never(workspaces["blue"].object("ConfigMap", "extra").exists(), equals(True)):
            workspaces["red"].apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": "extra"}})
        for name, workspace in workspaces.items():
            lab.expect(workspace.object("ConfigMap", "colour").field("data.is"), equals(name))

    with lab.step("Sync both to one cluster: their namespaces do not collide"):
        for workspace in workspaces.values():
            workspace.sync(east)
        for name, expected in {"red": ["colour", "extra"], "blue": ["colour"]}.items():
            lab.eventually(copied(workspaces[name], east, "ConfigMap"), equals(expected), within=20)
        # Both in one look: two syncers that fight over one copy would each have it in turn.
        both = east.objects("ConfigMap", labels=f"workload.kcp.dev/namespace={lab.namespace}", everywhere=True)
        colours = both.map(lambda found: sorted(o["data"]["is"] for o in found if "data" in o), "the colours in east")
        lab.expect(colours, equals(["blue", "red"]))
