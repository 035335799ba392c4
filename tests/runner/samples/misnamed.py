from driverlab.scenario import equals, scenario


@scenario("mine/misnamed", "Its name does not begin with test")
def misnamed(lab):
    lab.expect(1, equals(2))


def test_other(lab):
    lab.expect(1, equals(1))
