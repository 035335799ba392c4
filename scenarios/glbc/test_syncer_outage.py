from driverlab.scenario import contains, equals

from .vocabulary import copied, hub_scenario


@hub_scenario(
    "glbc/syncer-outage",
    "Workloads serve on while the syncer is down, and what changed meanwhile arrives afterwards",
    promise="The hub holds the durable state; the workload clusters follow it.",
)
def test_syncer_outage(lab, glbc):
    def settings(name):
        return tenant.workspace.apply({"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}})

    tenant = glbc.tenant("demo", glbc.east)
    tenant.deploy_echo()
    old, syncer = settings("old"), tenant.syncers[glbc.east]
    host, copies = tenant.is_served_by(glbc.east), copied(tenant.workspace, glbc.east, "ConfigMap")
    lab.eventually(copies, equals(["old"]))

    with lab.step("Stop the syncer, and change the workspace"):
        syncer.patch({"spec": {"replicas": 0}})
        running = glbc.east.objects(
            "Pod", labels=f"syncer={syncer.name.removeprefix('syncer-')}", namespace=syncer.namespace
        )
        lab.eventually(running, equals([]))
        lab.delete(old)
        settings("new")
        lab.expect(copies, equals(["old"]))
        lab.expect(glbc.reply(host), contains("echo from"))

    with lab.step("Start it again"):
        syncer.patch({"spec": {"replicas": 1}})
        lab.eventually(copies, equals(["new"]), within=30, measure="catch-up")
