from driverlab.scenario import equals


def test_fails(lab):
    lab.follow("default")
    lab.objects("v1/PersistentVolume").now()
    pod = lab.pod("own", command=["sh", "-c", "echo OWN-LOG; exec sleep 999"])
    lab.eventually(pod.ready(), equals(True))
    lab.expect(1, equals(2))
