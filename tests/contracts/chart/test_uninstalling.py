from unittest.mock import Mock

import pytest

from driverlab.contracts.chart import rules
from driverlab.contracts.chart.uninstalling import Uninstall


@pytest.mark.parametrize(
    ("status", "on_lost", "on_other", "broken"),
    [
        (0, ["/plugin"], [], [rules.WAITS]),
        (0, ["/plugin"], ["/plugin"], []),
        (0, [], [], []),
        (1, ["/plugin"], [], []),
    ],
)
def test_a_late_helm_is_blamed_only_for_the_host_that_it_left_behind(status, on_lost, on_other, broken):
    lost, other = Mock(), Mock()
    subject = Mock(hosts=[other, lost], left_on={lost: on_lost, other: on_other}.get)
    subject.release.helm().status().now.return_value = status

    Uninstall(subject).has_not_left_behind(lost, "a node was unreachable")

    assert [call.args[0] for call in subject.report.call_args_list] == broken
