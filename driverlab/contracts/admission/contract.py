"""The operations of the admission contract, and what is observed after each."""

from driverlab.contracts.admission import effects, mutations, registration, rules, traffic
from driverlab.contracts.admission.answers import Outcome, comparable
from driverlab.contracts.admission.rules import faults, objects
from driverlab.contracts.admission.target import AdmissionTarget
from driverlab.plans.contract import Contract, State, operation
from driverlab.plans.plan import Operation
from driverlab.scenario.checks.record import checks_in

OUTAGE_SECONDS = 3


def _is_up(state: State) -> bool:
    return bool(state["webhook"] == "up")


class AdmissionContract(Contract):
    """The contract of an admission webhook. `state["webhook"]` is "up", "down" or "uninstalled"."""

    name, directory, target_type = "admission", "admission", AdmissionTarget
    target: AdmissionTarget
    initial_state = {"webhook": "up"}
    opening = (Operation(do="send-samples"),)
    fault_operations = ("stop-webhook", "start-webhook", "api-outage", "roll")
    bundled_checks = checks_in(objects, faults)

    @operation(when=_is_up)
    def send_samples(self) -> None:
        mutations.send_samples(self.target)

    @operation(when=_is_up)
    def send_unusual_objects(self) -> None:
        mutations.send_unusual_objects(self.target)

    @operation(when=_is_up)
    def update_objects(self) -> None:
        mutations.update_objects(self.target)

    @operation(when=_is_up)
    def dry_run(self) -> None:
        effects.observe_dry_runs(self.target)

    @operation(when=_is_up, then={"webhook": "down"})
    def stop_webhook(self) -> None:
        workloads = self.target.workloads()
        self.target.relax()
        self._former_pods = [comparable(pod.manifest) for pod in workloads.pods()]
        self.target.did("all of the webhook's pods were taken away")
        self._stopped = workloads.stop()

    @operation(when=lambda state: state["webhook"] == "down", then={"webhook": "up"})
    def start_webhook(self) -> None:
        if any(self.target.send(pod).outcome == Outcome.FAILED for pod in self._former_pods):
            with registration.switched_off(self.lab, self.target.hooks_now()):
                self._stopped.undo()
        self._stopped.undo()

    @operation(when=_is_up, needs=["api-restart"])
    def api_outage(self) -> None:
        self.target.make_strict()
        self.target.note_wrong_samples()
        with self.lab.stop_api_server():
            self.target.pause(OUTAGE_SECONDS)
        self.target.did("the API server was down")

    @operation(when=_is_up)
    def roll(self) -> None:
        has_spare = len(self.target.workloads().pods()) > 1
        self.target.make_strict()
        self.target.did("its pods were replaced by their workload's own strategy")
        if has_spare:
            with traffic.flowing(self.target, "a rolling upgrade"):
                traffic.roll(self.target)
        else:
            self.target.not_checked("a rolling upgrade, since the webhook has one replica", rules.AVAILABLE)
            traffic.roll(self.target)

    @operation(when=lambda state: state["webhook"] != "down", then={"webhook": "up"})
    def install(self) -> None:
        self.target.relax()
        self.target.did("it was installed again")
        self.component.deployment.run()
        self.target.find_hooks()

    @operation(when=_is_up, then={"webhook": "uninstalled"})
    def uninstall(self) -> None:
        self.target.relax()
        self.target.did("it was uninstalled")
        self.target.uninstall()

    def observe(self, line: Operation) -> None:
        if line.do in ("install", "roll"):
            self.target.observe_certificates()
        if line.do == "uninstall":
            self.target.observe_leftovers()
        elif self.target.state["webhook"] == "down":
            self.target.observe_absence(self._former_pods)
        elif _is_up(self.target.state):
            self.target.make_strict()
            self.target.observe_answers(operation=line.do)
        super().observe(line)
