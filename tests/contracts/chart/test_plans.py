from random import Random

import pytest

from driverlab.contracts import ChartContract
from driverlab.plans.plan import Operation

OFFERED = list(ChartContract.operations())


def assert_helm_could_do(lines):
    """The model is Helm's own list of revisions, and shares nothing with the contract's state."""
    revisions = []
    for line in lines:
        assert bool(revisions) != (line.do == "install")
        if line.do == "uninstall":
            revisions = []
        elif line.do == "install":
            revisions = ["old"]
        elif line.do == "install-again":
            revisions.append(revisions[-1])
        elif line.do == "upgrade":
            assert revisions[-1] == "old"
            revisions.append("new")
        elif line.do == "rollback":
            assert revisions[-2:] == ["old", "new"]
            revisions.append("old")


@pytest.mark.parametrize("seed", range(30))
def test_a_generated_plan_is_possible_and_so_is_a_shrunk_one(seed):
    random = Random(seed)
    lines = ChartContract.generate(random, OFFERED, 20)
    assert len(lines) == 20
    assert_helm_could_do(lines)
    assert_helm_could_do(ChartContract.possible([line for line in lines if random.random() < 0.7]))


def test_every_operation_is_generated():
    assert {line.do for line in ChartContract.generate(Random(0), OFFERED, 200)} == set(OFFERED)


def test_nothing_is_rolled_back_before_an_upgrade():
    assert ChartContract.possible([Operation(do="install"), Operation(do="rollback")]) == [Operation(do="install")]
