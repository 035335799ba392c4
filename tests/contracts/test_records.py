"""The rules, on records of real runs. `./inv mutants --records` stores the faulty ones."""

import gzip

import pytest

from development.mutants import RECORDS, defect_sources
from driverlab.components import defects
from driverlab.contracts import loading
from driverlab.contracts.idle import idles
from driverlab.runner.judging import StoredRecord
from driverlab.scenario.checks.record import Judge
from driverlab.scenario.restarts import stays_up

BREAKS = {name: rule for name, source in defect_sources().items() if (rule := defects.load(source).breaks)}


def judged(path):
    record = StoredRecord.model_validate_json(gzip.decompress(path.read_bytes()))
    judge = Judge([stays_up, idles, *loading.contract_of(record.contract, None).checks()])
    return {rule.id for fact in record.facts for rule, _ in judge.add(fact)}, judge.rules


@pytest.mark.parametrize("name", BREAKS)
def test_the_record_of_a_defect_breaks_its_rule(name):
    assert BREAKS[name] in judged(RECORDS / f"{name}.json.gz")[0]


def test_every_rule_has_such_a_record():
    assert set(BREAKS.values()) == {rule.id for rule in loading.all_rules()}


def test_the_records_of_sound_components_evaluate_every_rule_and_break_none():
    evaluated = set()
    for path in RECORDS.with_name("sound").iterdir():
        broken, rules = judged(path)
        assert not broken, path.name
        evaluated |= {name for name, rule in rules.items() if rule.evaluations}
    assert evaluated == {rule.id for rule in loading.all_rules()}
