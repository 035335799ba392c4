from driverlab.scenario import contains, equals, scenario


def mounted(node, disk, script):
    return node.run("sh", "-ec", f"mount --mkdir {disk.path} /mnt/disk; cd /mnt/disk; {script}").text


def test_a_node_is_a_distribution_with_its_own_kernel(lab):
    node = lab.node(lab.nodes[0])
    assert node.run("cat", "/proc/1/comm").text == "systemd\n"
    assert {"cpu", "io", "memory", "pids"} <= set(node.run("cat", "/sys/fs/cgroup/cgroup.controllers").text.split())
    node.run("modprobe", "-a", "nfsv4", "cifs", "dm_thin_pool", "dm_crypt", "iscsi_tcp", "nvme_tcp", "rbd", "ceph")
    assert node.run("vgs", "--noheadings", "-o", "name").text.split() == ["prepared"]
    assert node.run("sh", "-c", 'printf %s "$0"; exit 7', "a 'b' $c", check=False).stdout == b"a 'b' $c"


@scenario("mine/disks", "A disk is plugged in, and a power cut loses what was not synced", needs=["scsi", "power-cut"])
def test_disks(lab):
    node, disk = lab.node(lab.nodes[0]), lab.new_disk("64Mi")
    with node.plug_disk(disk):
        assert node.run("lsblk", "-dno", "SERIAL", disk.path).text.strip() == disk.serial
        node.run("mkfs.ext4", "-q", disk.path)
        mounted(node, disk, "echo kept >synced; sync synced .; echo lost >unsynced")
        node.cut_power().undo()
        assert mounted(node, disk, "cat *synced; cd /; umount /mnt/disk") == "kept\n"
    assert node.run("test", "-e", disk.path, check=False).status
    assert node.run("vgs", "--noheadings", "-o", "name").text.split() == ["prepared"]


def test_a_full_disk(lab):
    node = lab.node(lab.nodes[0])
    with node.fill_disk():
        lab.eventually(node.output("sh", "-c", "dd if=/dev/zero of=/a bs=1M count=9 2>&1; rm /a"), contains("No space"))
    lab.eventually(lab.pod("after").ready(), equals(True))


@scenario("mine/servers", "A node mounts the bundled servers", components=["nfs-server", "smb-server"], needs=["nfs"])
def test_servers(lab):
    node = lab.node(lab.nodes[0])
    services = (lab.object("v1/Service", name, f"{name}-server") for name in ("nfs", "smb"))
    nfs, smb = (service.field("spec.clusterIP").now() for service in services)
    account = "username=tester,password=smb-test-password"
    for source in (f"-t nfs4 {nfs}:/", f"-t cifs -o {account} //{smb}/share"):
        mount = f"mount --mkdir {source} /mnt/share"
        script = f"{mount}; echo kept >/mnt/share/a; umount /mnt/share; {mount}; cat /mnt/share/a; umount /mnt/share"
        assert node.run("sh", "-ec", script).text == "kept\n"
