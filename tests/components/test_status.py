from driverlab.components import status


def test_an_environment_that_ends_while_all_are_shown_is_left_out(home):
    assert status.describe_all(["ended"]) == []
