from driverlab.scenario import at_least, equals

from .vocabulary import becomes, reading, share_scenario


@share_scenario(
    "node-reboot",
    "After a reboot the volume is filled again, and nothing was ever on disk",
    promise="The driver's state is persisted, so volumes that it provisioned before are still managed.",
    needs=["node-faults"],
)
def test_node_reboot(lab, shared_secret):
    pod = reading(lab, shared_secret.files)
    node = lab.node(pod.node)

    with lab.step("Reboot the node"):
        node.reboot()
        lab.eventually(pod.restarts(), at_least(1), measure="restart")
        becomes(lab, pod, shared_secret.files)

    with lab.stricter("No copy of the data lies on the node's disk"):
        search = (
            'find /var/lib -xdev -path /var/lib/containerd -prune -o -type f -size -9 -exec grep -lF -e "$0" {} + || :'
        )
        lab.expect(node.output("sh", "-c", search, shared_secret.source.data["password"]), equals(""))

    with lab.step("The volume still follows its Share"):
        lab.delete(shared_secret.share)
        becomes(lab, pod, {})
