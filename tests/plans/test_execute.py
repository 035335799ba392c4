from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driverlab.components.catalogue import Catalogue
from driverlab.contracts import CsiContract, Violation, loading, observation, rule
from driverlab.explore import shrinking
from driverlab.plans.declaring import tour
from driverlab.plans.execute import execute, require_effect
from driverlab.plans.plan import Injection, Operation
from driverlab.scenario import CannotObserve
from driverlab.scenario.checks.checker import CheckFailed
from tests.plans.fake import DURABLE, Forgetful, Register, lines, running

LOSING = ("put", "flush", "crash", "recover")
SHARES = loading.contract_of("csi", Catalogue().find("share-driver"))


def test_a_rule_holds_only_as_often_as_it_was_evaluated():
    contract = running(Register)
    execute(contract, lines("put", "crash", "recover"))
    assert contract.lab.checker.judge.rules == {}
    execute(contract, lines(*LOSING))
    held = contract.lab.checker.judge.rules[DURABLE.id]
    assert (held.state, held.evaluations, contract.lab.failures) == ("held", 2, [])


def test_a_broken_rule_ends_the_plan_and_names_it_with_the_faults_that_came():
    contract, plan = running(Forgetful), lines(*LOSING, "put")
    plan[2] = Operation(do="crash", injections=[Injection(fault="kill", call=call) for call in ("reached", "never")])
    with pytest.raises(CheckFailed):
        execute(contract, plan)
    (failure,) = contract.lab.failures
    assert (failure.cause, failure.step, failure.after) == ("A flushed value was lost.", "Recover", "it crashed")
    assert failure.operations[2] == {"do": "crash", "strikes": [{"fault": "kill", "call": "reached"}]}
    done = [fact.value["do"] for fact in contract.lab.checker.judge.record.of("operation")]
    assert done == list(LOSING)


def test_an_observation_is_read_again_while_a_rule_objects_and_recorded_once():
    class Slow(Register):
        readings = iter([None, None])

        @observation(within=5)
        def content(self):
            return next(self.readings, self.memory) if self.target.state["flushed"] else None

    contract = running(Slow)
    execute(contract, lines("put", "flush"))
    assert [fact.value for fact in contract.lab.checker.judge.record.of("content")] == [None, "value"]


def test_a_look_that_fails_is_never_a_pass():
    class Blind(Register):
        @observation()
        def content(self):
            if self.memory is None:
                raise CannotObserve("the node is away")
            return self.memory

    contract = running(Blind)
    with pytest.raises(CannotObserve):
        execute(contract, lines(*LOSING))
    result = contract.lab.checker.judge.rules[DURABLE.id]
    assert (result.state, result.evaluations, "the node is away" in result.reason) == ("not-checked", 1, True)


def test_a_rule_that_is_broken_meanwhile_ends_a_wait_at_once():
    contract = running(Register)
    contract.lab.checker.judge.include([rule(DURABLE, on="answer")(lambda *_: Violation("Wrong."))])
    contract.lab.checker.invariants.append(lambda: contract.target.record("answer"))
    with pytest.raises(CheckFailed):
        contract.target.pause(3600)


def test_a_fault_that_never_took_effect_has_not_passed():
    contract = running(Register)
    contract.target.missed_fault("the driver was killed", DURABLE)
    with pytest.raises(CannotObserve, match="never happened that the driver was killed"):
        require_effect(contract)


@pytest.mark.parametrize("contract", [Register, CsiContract, SHARES])
@given(seed=st.integers(), data=st.data())
def test_a_generated_plan_is_possible_and_so_is_a_shrunk_one(contract, seed, data):
    offered = list(contract.operations())
    plan = contract.generate(Random(seed), offered)
    assert plan == contract.generate(Random(seed), offered)
    tried = []

    def fails(candidate):
        tried.append(candidate)
        return data.draw(st.booleans())

    shrunk = shrinking.shrink(contract, plan, [], len(plan), fails)
    assert len(plan) == 10
    for each in (plan, shrunk, *tried):
        assert contract.possible(each) == each
        assert not any(map(contract.mistake_in, each))


def test_a_tour_does_each_of_a_components_own_operations_twice():
    names = ["revoke", "grant", "remove", "recreate", "kill-driver"]
    plan = tour(SHARES, names)
    assert SHARES.possible(plan) == plan
    assert min(sum(line.do == name for line in plan) for name in names) >= 2
