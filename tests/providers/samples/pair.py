from driverlab.scenario import equals, matches, scenario


@scenario("mine/pair", "Pods reach another cluster's", clusters=["east", "west"])
def test_pair(lab):
    server = lab.at("west").pod("server", command=["sh", "-c", "echo west >/tmp/index.html; exec httpd -f -h /tmp"])
    client = lab.pod("client")
    address = lab.eventually(server.field("status.podIP"), matches("."))
    lab.eventually(client.output("wget", "-qO-", address), equals("west\n"))
