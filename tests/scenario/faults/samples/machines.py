from driverlab.scenario import at_least, contains, equals


def test_a_power_cut_loses_just_what_was_not_synced(lab):
    node = lab.node(lab.nodes[0])
    folder = f"/var/lib/{lab.namespace}"
    node.run("sh", "-ec", 'mkdir "$0"; cd "$0"; echo whole >synced; sync synced . ..; echo whole >unsynced', folder)
    with node.cut_power():
        pass
    lab.expect(node.output("cat", f"{folder}/synced"), equals("whole\n"))
    lab.expect(node.run("cat", f"{folder}/unsynced", check=False).text, equals(""))


def test_a_full_disk_refuses_a_pods_writes(lab):
    pod = lab.pod("writer", mounts={"/data": {"emptyDir": {}}})
    lab.eventually(pod.ready(), equals(True))
    write = ("dd", "if=/dev/zero", "of=/data/file", "bs=1M", "count=8")
    with lab.node(pod.node).fill_disk():
        lab.expect(pod.run(*write, check=False).complaint, contains("No space left"))
    pod.run(*write)


def test_a_drained_node_can_reboot_and_takes_pods_afterwards(lab):
    pod = lab.pod("evicted")
    lab.eventually(pod.ready(), equals(True))
    node = lab.node(pod.node)
    with node.drain():
        lab.eventually(pod.exists(), equals(False), within=2)
        node.reboot()
        assert node.name not in lab.nodes
    lab.eventually(lab.pod("later", nodeSelector={"kubernetes.io/hostname": node.name}).ready(), equals(True))


def test_files_are_not_memory_and_an_emptydir_has_its_limit(lab):
    lab.require("node-disk")
    manifest = lab.pod_manifest("greedy", mounts={"/data": {"emptyDir": {"sizeLimit": "10Mi"}}})
    manifest["spec"]["containers"][0]["resources"] = {"limits": {"memory": "32Mi", "ephemeral-storage": "1Gi"}}
    pod = lab.apply(manifest)
    lab.eventually(pod.ready(), equals(True))
    pod.run("dd", "if=/dev/zero", "of=/data/file", "bs=1M", "count=64")
    lab.eventually(pod.events("Evicted").map(len), at_least(1), within=45)
    lab.expect(pod.restarts(), equals(0))
