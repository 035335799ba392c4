from driverlab.contracts.csi import trials
from driverlab.contracts.csi.strikes import Strike

from .vocabulary import contract


@contract(
    "crashes",
    "The driver is killed at each point of a pod's life in turn",
    promise="A plugin may die at any instant; the retry finishes the job, and nothing is left behind.",
)
def test_crashes(lab, lives):
    with lab.step("Record a clean life"):
        clean = trials.record_clean_life(lives)
    if not clean.mounts():
        lab.note("Not checked: a crash inside a call, since the node plugin's container made no mount.")

    with lab.step("Kill the driver before each call, after it, and just after each mount and new folder"):
        between = [Strike(fault="kill", call=call, when=when) for when in ("before", "after") for call in clean.steps]
        inside = [Strike(fault="kill", call=call, step=step) for call, step in (*clean.mounts(), *clean.folders())]
        began = lab.history.now()
        trials.try_all(lives, clean, [*between, *inside])
        lab.measure("crash point", (lab.history.now() - began) / len([*between, *inside]))
