"""A contract for a fake target: a register that is set, flushed and crashed, with no cluster."""

from types import SimpleNamespace

from driverlab.contracts import Contract, Rule, assume, observation, operation, rule
from driverlab.plans.plan import Operation
from driverlab.plans.target import Checked
from driverlab.scenario.checks.checker import Checker
from driverlab.scenario.history import History

DURABLE = Rule("register.durable", "What was flushed is there after a crash.", "this test")


class Register(Contract):
    name, initial_state = "register", {"up": True, "set": False, "flushed": False}
    opening = (Operation(do="put"),)
    forgets = False

    def begin(self, lines):
        self.memory = self.disk = None

    @operation(when=lambda state: state["up"], then={"set": True})
    def put(self):
        self.memory = "value"

    @operation(when=lambda state: state["up"] and state["set"], then={"flushed": True})
    def flush(self):
        self.disk = self.disk if self.forgets else self.memory

    @operation(when=lambda state: state["up"], then={"up": False, "set": False}, takes=["strikes"])
    def crash(self, line):
        self.target.did("it crashed")
        self.target.injected |= {each: 0.0 for each in line.injections if each.call == "reached"}
        self.memory = None

    @operation(when=lambda state: not state["up"], then={"up": True})
    def recover(self):
        self.memory = self.disk

    @observation()
    def content(self):
        return self.memory

    @rule(DURABLE, on="content")
    def durable(seen, record):
        assume(seen.state["up"] and seen.state["flushed"])
        assert seen.value == "value", "A flushed value was lost."


class Forgetful(Register):
    forgets = True


def fake_lab():
    history = History()
    checker = Checker(history, lambda: None)
    forwarded = {name: getattr(checker, name) for name in ("step", "note", "pulse", "failures")}
    return SimpleNamespace(
        checker=checker, history=history, context=SimpleNamespace(), component=str, require=lambda *_: None, **forwarded
    )


def running(contract):
    return contract(fake_lab(), Checked(SimpleNamespace(name="register")))


def lines(*names):
    return [Operation(do=name) for name in names]
