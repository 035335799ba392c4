from driverlab.scenario import equals, scenario


@scenario("mine/provoked", "Any component's pods can be stopped, restarted and killed", components=[".."])
def test_provoked(lab):
    component = lab.component("server")
    servers = component.workloads()
    first = servers.pod()
    component.crash()
    lab.eventually(first.restarts(), equals(1))
    with component.stop():
        lab.expect(servers.pods(), equals([]))
    second = servers.pod()
    component.restart()
    lab.expect(len({first.name, second.name, servers.pod().name}), equals(3))


@scenario("mine/unprovoked", "Its container ends by itself", components=[".."])
def test_unprovoked(lab):
    lab.component("server").workloads().pod().run("touch", "/tmp/end")
    lab.eventually(lab.find_pod("absent").exists(), equals(True), within=60)


@scenario("mine/known", "Fails, as its component says", components=[".."])
def test_known(lab):
    lab.expect(1, equals(2))
