from driverlab.scenario import contains, equals


def test_a_container_on_the_nodes_pids_ends_with_its_children(lab):
    pod = lab.pod("parent", command=["sh", "-c", "setsid sleep 4242 & exec sleep 600"], hostPID=True)
    lab.eventually(pod.ready(), equals(True))
    pod.run("sh", "-c", "setsid sleep 4243 >/dev/null 2>&1 &")
    children = lab.node(pod.node).output("sh", "-c", "ps -o args | grep '^sleep 424' | sort")
    lab.eventually(children, contains("sleep 4242\nsleep 4243"))
    lab.delete(pod, grace=1)
    lab.eventually(pod.exists(), equals(False))
    lab.eventually(children, equals(""), within=5)


def test_a_pod_that_names_limits_runs_where_they_are_not_enforced(lab):
    manifest = lab.pod_manifest("limited")
    manifest["spec"]["containers"][0]["resources"] = {"limits": {"memory": "64Mi", "cpu": "1"}}
    lab.eventually(lab.apply(manifest).ready(), equals(True))
