from driverlab.scenario import equals

from .vocabulary import claim, disk_scenario, holds, is_bound, running, storage_class, user, write


@disk_scenario(
    "node-lost",
    "A disk moves on when its node is lost for good",
    promise="Named disks enable persistent volumes for stateful sets.",
    needs=("loop", "node-faults"),
    nodes=2,
)
def test_node_lost(lab, cloud):
    # A real cloud would not go down with a node.
    spare = lab.pods("app=vcd-simulator", "vcd-simulator")[0].node
    doomed = next(node for node in lab.nodes if node != spare)

    with lab.step("Write on one node"):
        made = claim(lab, "data", storage_class(lab))
        disk = is_bound(lab, made)
        first = running(lab, user(lab, "first", made, nodeName=doomed))
        checksum = write(first)

    with lab.step("Lose the node, and its VM"):
        cloud.remove_vm(doomed)
        lab.node(doomed).lose()
        # Kubernetes would do this itself, half a minute later.
        lab.delete(first, grace=0)

    with lab.step("Read on the other"):
        holds(lab, running(lab, user(lab, "second", made, nodeName=spare), measure="move"), checksum)
        lab.expect(cloud.holders(disk), equals([spare]))

    with lab.step("Kubernetes knows that it has left the lost node"):
        source = {"persistentVolumeName": made.field("spec.volumeName").now()}
        attached = lab.objects("VolumeAttachment").map(
            lambda found: [each["spec"]["nodeName"] for each in found if each["spec"]["source"] == source],
            "the nodes with an attachment of the volume",
        )
        lab.eventually(attached, equals([spare]), within=15)
