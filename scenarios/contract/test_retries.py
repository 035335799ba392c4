from driverlab.scenario import equals

from .vocabulary import ENDING, SPEC, STARTING, contract


@contract("repeated-calls", "Every call is sent twice", promise="Each of these operations is idempotent.")
def test_repeated_calls(lab, subject):
    repeating = subject.driver.repeat([*STARTING, *ENDING], times=None)

    def unequal(calls):
        answered = [(call["method"], *call["answers"]) for call in calls if len(call.get("answers", [])) == 2]
        same = lambda one, two: two["code"] == "OK" and volume_id(one) == volume_id(two)  # noqa: E731
        return [
            f"{method}: then {two['code']} {two['message']}"
            for method, one, two in answered
            if one["code"] == "OK" and not same(one, two)
        ]

    with lab.rule("A call that succeeded succeeds again, for the same volume.", SPEC):
        with lab.always(repeating.calls().map(unequal, "the calls whose second answer differed"), equals([])):
            subject.running().end()


def volume_id(answer):
    return answer["reply"].get("volume", {}).get("volumeId")


@contract(
    "lost-replies", "Every reply is lost once", promise="After a timeout the caller retries, and the plugin carries on."
)
def test_lost_replies(lab, subject):
    losing = subject.driver.lose_reply([*STARTING, *ENDING], times=None, distinct=True)
    subject.running().end()
    lab.expect(losing.reached(), equals(True))
