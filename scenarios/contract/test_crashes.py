import itertools

from driverlab.scenario import equals

from .vocabulary import ENDING, SPEC, STARTING, contract

MOUNTING = ("NodeStageVolume", "NodePublishVolume")


@contract(
    "crashes",
    "The driver is killed at each point of a pod's life in turn",
    promise="A plugin may die at any instant; the retry finishes the job, and nothing is left behind.",
)
def test_crashes(lab, subject):
    with lab.step("Record a clean life"):
        clean = subject.running()
        files = clean.files().now()
        clean.end()
        roles = {call["method"]: call["role"] for call in clean.calls() if call["method"] in (*STARTING, *ENDING)}

    for method, role in roles.items():
        for after in (False, True):
            with lab.step(f"Kill the driver {'after' if after else 'before'} {method}", carry_on=True):
                live_through(lab, subject, files, method, after, lambda hold, role=role: kill(subject, role, hold))
        for nth in itertools.count(1) if method in MOUNTING else ():
            traps = []
            with lab.step(f"Kill the driver inside {method}, just after its mount number {nth}", carry_on=True):
                live_through(
                    lab,
                    subject,
                    files,
                    method,
                    False,
                    lambda hold, m=method, n=nth, t=traps: trap(lab, subject, hold, m, n, t),
                )
            if not (traps and traps[0].sprung):
                if nth == 1:
                    lab.note(f"Not checked: a crash inside {method}, where the driver's container made no mount.")
                break


def live_through(lab, subject, files, method, after, strike):
    """One life, in which `strike` is called while the first call of this method is held."""
    hold = subject.driver.hold(method, after=after, then="UNAVAILABLE" if after else None)

    def strike_in(methods):
        if method in methods:
            lab.eventually(hold.reached(), equals(True), within=subject.deadline)
            strike(hold)

    with hold:
        life = subject.life()
        try:
            strike_in(STARTING)
            life.is_running()
            with lab.rule("A call that is retried after a crash gives the result of a clean one.", SPEC):
                lab.eventually(life.files(), equals(files), within=15)
        finally:
            life.begin_ending()
        strike_in(ENDING)
    life.has_ended()


def kill(subject, role, hold):
    with subject.driver.crashing(subject.node.name if role == "node" else None, role):
        hold.release()


def trap(lab, subject, hold, method, nth, traps):
    # The next call waits until the trap is gone, or its mount would be taken for this one's.
    with subject.driver.hold([other for other in MOUNTING if other != method], times=None):
        with subject.driver.kill_after_mount(subject.node.name, nth) as armed:
            traps.append(armed)
            hold.release()
            ended = hold.calls().map(lambda calls: "ended" in calls[0], "whether the call has ended")
            lab.eventually(ended, equals(True))
