from driverlab.scenario import equals, has

from .vocabulary import claim_spec, disk_name, disk_scenario, holds, running, storage_class, write


@disk_scenario(
    "move-between-nodes",
    "A StatefulSet's data follows it to another node",
    promise="Named disks enable persistent volumes for stateful sets.",
    nodes=2,
)
def test_move_between_nodes(lab, cloud):
    here, there = lab.nodes[:2]

    def pin_to(node):
        pod = lab.pod_manifest("pod", nodeSelector={"kubernetes.io/hostname": node})["spec"]
        pod["containers"][0]["volumeMounts"] = [{"name": "data", "mountPath": "/data"}]
        spec = {
            "selector": {"matchLabels": {"app": "database"}},
            "template": {"metadata": {"labels": {"app": "database"}}, "spec": pod},
            "volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": claim_spec(disks)}],
        }
        lab.apply({"apiVersion": "apps/v1", "kind": "StatefulSet", "metadata": {"name": "database"}, "spec": spec})

    disks, pod = storage_class(lab), lab.find_pod("database-0")

    with lab.step("Write on one node"):
        pin_to(here)
        checksum = write(running(lab, pod))

    with lab.step("Move to the other, and read"):
        pin_to(there)
        lab.eventually(
            pod.state(), has({"spec": {"nodeName": there}, "status": {"phase": "Running"}}), within=45, measure="move"
        )
        holds(lab, pod, checksum)
        lab.expect(cloud.holders(disk_name(lab.object("PersistentVolumeClaim", "data-database-0"))), equals([there]))
