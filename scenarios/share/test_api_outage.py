from driverlab.scenario import equals

from .vocabulary import COMPONENT, becomes, consumer, deadline, fresh, on_node, sees, share_scenario, shared


@share_scenario(
    "api-outage",
    "Data stays through an API outage, and a revocation made meanwhile is applied after it",
    promise="Data is removed when a permission is removed, and only then.",
    needs=["api-restart", "node-faults"],
)
def test_api_outage(lab):
    driver, node = lab.component(COMPONENT), lab.node(lab.nodes[0])
    kept, revoked = shared(lab, "kept"), shared(lab, "revoked")
    keeper, loser = (consumer(lab, name, of=name, nodeName=node.name) for name in ("kept", "revoked"))
    sees(lab, keeper, kept.files)
    sees(lab, loser, revoked.files)
    plugin, lost = driver.plugin_pod(node.name), on_node(lab, loser)

    with lab.always(on_node(lab, keeper), equals(kept.files)):
        with lab.step("Stop the API server, and make the driver start again without it"), lab.stop_api_server():
            plugin.kill(driver.plugin().container)
            with lab.always(lost, equals(revoked.files), lasting=5):
                pass

        with lab.step("Revoke a right while the node is cut off"), node.cut_off():
            lab.delete(revoked.grant.binding)
            lab.expect(lost, equals(revoked.files))

        with lab.step("The revocation is applied once the node is back"):
            lab.eventually(lost, equals({}), within=deadline(lab, "revocation") + 20, measure="revocation")

    with lab.step("The other volume still follows its source"):
        kept.source.write(fresh("user", "password"))
        becomes(lab, keeper, kept.files)
