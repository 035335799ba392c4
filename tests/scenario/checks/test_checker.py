import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from driverlab.errors import EnvironmentFailure, UsageError
from driverlab.scenario import CannotObserve, at_least, contains, equals, every, has, is_not, matches, sampled, some
from driverlab.scenario.checks import fieldpaths
from driverlab.scenario.checks.checker import Checker, CheckFailed
from driverlab.scenario.checks.observations import Observation, judge_always, judge_eventually
from driverlab.scenario.history import History

SERIES = st.lists(st.sampled_from([True, False, None]), max_size=8)


def observed(series):
    return [Observation(3 * n, value, "blind" if value is None else None) for n, value in enumerate(series)]


@given(SERIES)
def test_always_passes_only_on_an_unbroken_record(series):
    expected = "failed" if False in series else "inconclusive" if None in series or not series else "passed"
    assert judge_always(observed(series), bool).verdict == expected


@given(SERIES)
def test_eventually_fails_only_on_what_was_seen(series):
    expected = "passed" if True in series else "failed" if series[-1:] == [False] else "inconclusive"
    assert judge_eventually(observed(series), bool).verdict == expected


def probe(*values):
    """Gives the values in turn, then the last for ever. An exception is raised."""
    stream = itertools.chain(values, itertools.repeat(values[-1]))

    def read():
        if isinstance(value := next(stream), Exception):
            raise value
        return value

    return sampled("the thing", read, every=0.001)


@pytest.fixture
def checker():
    return Checker(History(), lambda: None)


def test_eventually_returns_the_match_and_measures(checker):
    assert checker.eventually(probe(1, CannotObserve("busy"), 5), at_least(3), measure="wait") == 5
    assert list(checker.measurements) == ["wait"]


def test_a_failure_names_the_step_and_shows_a_diff(checker):
    with pytest.raises(CheckFailed) as raised, checker.step("Outer"), checker.step("Inner"):
        checker.eventually(probe({"a": "1", "b": "2"}), equals({"a": "1"}), within=0.01)
    assert "Outer > Inner" in str(raised.value)
    assert "+b: '2'" in checker.failures[0].diff


def test_a_passing_violation_fails_always_and_ends_the_wait_inside(checker):
    with pytest.raises(CheckFailed), checker.always(probe(0, 1, 0), equals(0)):
        checker.eventually(probe("waiting"), equals("done"), within=3600)
    assert [failure.seen for failure in checker.failures] == ["1"]


def test_a_probe_that_could_not_run_is_inconclusive(checker):
    with pytest.raises(CheckFailed), checker.never(probe(CannotObserve("no exec"), 0), equals(1)):
        pass
    assert checker.failures[0].verdict == "inconclusive"


def test_a_stricter_step_lets_the_checker_go_on_but_not_pass(checker):
    with checker.stricter("More"):
        checker.expect(1, equals(2))
    assert checker.failures[0].stricter
    with pytest.raises(CheckFailed):
        checker.finish()


def test_misuse_cannot_pass(checker):
    with pytest.raises(KeyError):
        checker.eventually(probe({}).map(lambda value: value["typo"]), is_not(equals(1)))
    with pytest.raises(TypeError, match="not its value"):
        assert probe(False)
    with pytest.raises(UsageError, match="needs a matcher"):
        checker.eventually(probe(1), 1)
    checker.never(probe(1), equals(1))
    with pytest.raises(UsageError, match="never ran"):
        checker.finish()


def test_a_broken_cluster_ends_a_wait():
    def broken():
        raise EnvironmentFailure("the kubelet died")

    with pytest.raises(EnvironmentFailure):
        Checker(History(), broken).eventually(probe(0), equals(1), within=3600)


def test_a_secret_value_stays_out_of_a_failure(checker):
    checker.history.redactor.learn("hunter2-hunter2")
    with pytest.raises(CheckFailed) as raised:
        checker.expect({"password": "hunter2-hunter2"}, equals({}))
    assert "hunter2" not in f"{raised.value}{checker.history.export()}"


@pytest.mark.parametrize(
    ("matcher", "yes", "no"),
    [
        (contains("b"), "abc", None),
        (has({"a": {"b": at_least(1)}}), {"a": {"b": 2, "c": 0}}, {"a": {"b": 0}}),
        (has({"a": [at_least(1)]}), {"a": [2]}, {"a": [2, 3]}),
        (some(equals(1)), [0, 1], []),
        (every(equals(1)), [1, 1], []),
    ],
)
def test_matchers(matcher, yes, no):
    assert matcher(yes)
    assert not matcher(no)


def test_field_paths():
    obj = {"a": [{"type": "X", "v": 1}, {"type": "Y", "v": 2}], "labels": {"x.io/y": "z"}}
    picked = [
        fieldpaths.pick(obj, fieldpaths.parse(p)) for p in ("a[type=Y].v", "a[-1].type", 'labels["x.io/y"]', "a[5].v")
    ]
    assert picked == [2, "Y", "z", None]
    with pytest.raises(UsageError, match="Cannot read the field path"):
        fieldpaths.parse("a[")


@pytest.mark.parametrize(
    ("value", "matcher", "doubt"),
    [
        (["it was not found"], contains("not found"), "some(contains(...))"),
        (["it was not found"], matches("not found"), "the value is a list"),
        ("True", equals(True), "the value is a str, and the matcher wants a bool"),
        (None, equals("Running"), "absent all the time"),
        ("Pending", equals("Running"), None),
        (["other"], contains("not found"), None),
    ],
)
def test_a_check_that_could_not_fail_says_so(checker, value, matcher, doubt):
    with checker.never(probe(value), matcher):
        pass
    assert [doubt in note for note in checker.notes] == ([True] if doubt else [])


def test_what_cannot_be_meant_is_refused(checker):
    with pytest.raises(UsageError, match="given a matcher"):
        equals({"a": [contains("b")]})
    with pytest.raises(UsageError, match="add parentheses"):
        checker.expect(probe(1).now, is_not(equals(0)))


def test_a_violation_counts_even_if_the_block_ends_in_a_skip(checker):
    with pytest.raises(pytest.skip.Exception), checker.always(probe(1), equals(0)):
        pytest.skip("later")
    assert [failure.seen for failure in checker.failures] == ["1"]


def test_time_that_does_not_count_leaves_the_deadline_alone(checker):
    slow = probe(*[0] * 50, 1)
    assert checker.eventually(slow, equals(1), within=1e-6, not_counting=lambda: True) == 1
