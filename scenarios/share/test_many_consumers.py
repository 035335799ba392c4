from driverlab.scenario import equals

from .vocabulary import becomes, consumer, grant, sees, service_account, share_scenario


@share_scenario(
    "many-consumers",
    "Every volume of a Share follows it, each by its own account's rights",
    promise="Removing a permission or a Share removes the data from the volumes concerned.",
    nodes=2,
)
def test_many_consumers(lab, shared_secret):
    first, second = lab.nodes[:2]
    visitor = grant(lab, service_account(lab, "visitor"))

    with lab.step("Start four pods on one node and two on another, under two accounts"):
        residents = [
            consumer(lab, f"resident-{n}", nodeName=node) for n, node in enumerate([first, first, first, second])
        ]
        visitors = [
            consumer(lab, f"visitor-{n}", account="visitor", nodeName=node) for n, node in enumerate([first, second])
        ]
        for pod in residents + visitors:
            sees(lab, pod, shared_secret.files)

    with lab.step("One account loses its right; the other keeps its data", carry_on=True):
        with lab.always(residents[0].files("/data"), equals(shared_secret.files)):
            lab.delete(visitor.binding)
            for pod in visitors:
                becomes(lab, pod, {}, after="revocation")
        for pod in residents:
            lab.expect(pod.files("/data"), equals(shared_secret.files))

    with lab.step("Deleting the Share empties every volume"):
        lab.delete(shared_secret.share)
        for pod in residents:
            becomes(lab, pod, {})
