from driverlab.scenario import at_least, equals, matches


def counter(lab):
    pod = lab.pod("counter", command=["sh", "-c", "while :; do echo tick; usleep 20000; done"])
    ticks = pod.logs().map(len)
    lab.eventually(ticks, at_least(1))
    return pod, ticks


def test_freeze_thaw_and_kill(lab):
    pod, ticks = counter(lab)
    with pod.freeze():
        states = lab.node(pod.node).output("sh", "-c", "ps -o stat,args | grep '[e]cho tick'")
        lab.eventually(states, matches("^T"))
        frozen_at = ticks.now()
    lab.eventually(ticks, at_least(frozen_at + 50))
    pod.kill()
    lab.eventually(pod.restarts(), equals(1))


def test_a_file_that_is_held(lab):
    node = lab.node(lab.nodes[0])
    node.run("sh", "-c", "mkdir -p /var/lib/held && echo content >/var/lib/held/file")
    with node.hold_file("/var/lib/held/file") as hold:
        mounts = {"/held": {"hostPath": {"path": "/var/lib/held"}}}
        where = {"nodeName": node.name, "restartPolicy": "Never"}
        pod = lab.pod("cat", command=["cat", "/held/file"], mounts=mounts, **where)
        lab.eventually(hold.reached(), equals(True))
        lab.eventually(pod.logs(), equals(""))
    lab.eventually(pod.logs(), equals("content\n"))


def test_fails_with_faults_in_force(lab):
    first, second = map(lab.node, lab.nodes)
    lab.add_node()
    first.stop_kubelet()
    second.remove()
    with lab.never(lab.objects("ConfigMap").map(len), equals(0)):
        lab.stop_api_server()


def test_finds_them_undone(lab):
    lab.expect(lab.nodes, equals(["node-1", "node-2"]))
    for pod in [lab.pod(node, nodeName=node) for node in lab.nodes]:
        lab.eventually(pod.ready(), equals(True))
