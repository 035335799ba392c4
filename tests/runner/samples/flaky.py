from driverlab.scenario import equals, is_not

runs = []


def test_flaky(lab):
    runs.append(1)
    lab.expect(len(runs), is_not(equals(2)))
