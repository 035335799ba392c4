from driverlab.contracts import idle

from .vocabulary import chart_scenario


@chart_scenario(
    "idle",
    "The installer has finished, and is left alone",
    promise="An idle installer does not keep writing to the API server.",
    rules=[idle.IDLES],
)
def test_idle(lab, target):
    target.require_installer()
    target.install()

    with lab.step("Count its writes"):
        idle.observe(target)
