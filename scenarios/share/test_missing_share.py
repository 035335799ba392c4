from driverlab.scenario import at_least, contains, equals, some

from .vocabulary import GROUP, consumer, grant, sees, share, share_scenario, source


@share_scenario(
    "missing-share",
    "A pod whose Share does not exist waits for it",
    promise="The pod gets a FailedMount event and does not run; it starts once the Share exists.",
)
def test_missing_share(lab):
    secret = source(lab, "secret")
    grant(lab)

    with lab.step("Create a pod whose Share does not exist"):
        pod = consumer(lab)
        message = (
            'MountVolume.SetUp failed for volume "my-csi-volume" : rpc error: code = InvalidArgument desc = '
            "the csi driver volumeAttribute 'share' reference had an error: "
            f'share.{GROUP} "{lab.unique("share")}" not found'
        )
        with lab.never(pod.phase(), equals("Running")):
            lab.eventually(pod.events("FailedMount"), some(contains(message)), within=30)
            lab.eventually(pod.events("FailedMount").map(len), at_least(2))

    with lab.step("Create the Share"):
        share(lab, secret)
        sees(lab, pod, secret.files)
