from driverlab.scenario import contains, equals, scenario


@scenario("mine/s3", "The S3 server answers, and asks for credentials", components=["s3-server"])
def test_s3(lab):
    pod = lab.pod("client")
    lab.eventually(pod.ready(), equals(True))
    request = "(printf 'GET / HTTP/1.0\\r\\nHost: s3\\r\\n\\r\\n'; sleep 1) | nc s3.s3-server.svc.cluster.local 9000"
    lab.eventually(pod.output("sh", "-c", request), contains("AccessDenied"))
    server = lab.objects("v1/Pod", namespace="s3-server").now()[0]
    assert server["spec"]["nodeName"] == "servers"
    assert "servers" not in lab.nodes
