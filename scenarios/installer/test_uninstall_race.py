from driverlab.scenario import equals, satisfies

from .vocabulary import REG, UNINSTALL, are_clean, exit_code, installer_scenario, join


@installer_scenario(
    "uninstall-race",
    "A node that joins during the uninstall is never installed on",
    promise="As the hooks are post-delete, a node added during the uninstall does not run both install and uninstall.",
    needs=("node-access", "node-join"),
)
def test_uninstall_race(lab, chart, host):
    chart.install(host)
    old_nodes, bound = set(lab.nodes), {}

    def ever_bound(pods):
        for pod in pods:
            node, app = pod["spec"].get("nodeName"), pod["metadata"].get("labels", {}).get("app")
            if node and node not in old_nodes and app in ("plugin-install", "plugin-uninstall"):
                bound.setdefault(node, {})[app] = pod["metadata"]["name"]
        return {node: sorted(names.values()) for node, names in bound.items()}

    on_new_nodes = lab.objects("Pod").map(ever_bound, "the pods ever bound to the new node")
    both = satisfies("both an install and an uninstall pod", lambda nodes: any(len(p) > 1 for p in nodes.values()))

    with lab.never(on_new_nodes, both):
        with lab.step("Begin the uninstall, and hold it open"):
            hold = host.hold(REG)
            uninstall = chart.uninstall()
            lab.eventually(hold.reached(), equals(True))

        with lab.step("A node joins"):
            newcomer = join(lab)
            lab.eventually(exit_code(newcomer.pod(UNINSTALL)), equals(0))

        with lab.step("Let the uninstall finish"):
            hold.release()
            uninstall.wait()

    with lab.step("Both hosts are clean"):
        are_clean(lab, host)
        lab.expect(newcomer.parts(), equals([]))
