import pathlib

from driverlab.scenario import equals, scenario


@scenario("mine/waits", "Holds a loop device where it can, and waits", components=["vcd-simulator"])
def test_waits(lab):
    pathlib.Path("running").touch()
    lab.eventually(lab.find_pod("absent").exists(), equals(True), within=600)
