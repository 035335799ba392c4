from driverlab.scenario import equals, matches


def test_resync(lab):
    node = lab.cluster.node("node-1")
    pod = lab.pod("client", nodeName=node.name)
    lab.eventually(pod.ready(), equals(True))
    node.programs.stop("kube-proxy")
    node.start_proxy()
    synced = lab.node(node.name).output("wget", "-qO-", "http://127.0.0.1:10249/metrics")
    lab.eventually(synced, matches("sync_full_proxy_rules_duration_seconds_count.*IPv4.* [1-9]"))
    call = pod.run("sh", "-c", "nc -w 5 $KUBERNETES_SERVICE_HOST 443 </dev/null", check=False)
    lab.expect(call.status, equals(0))
