from driverlab.scenario import contains, equals, satisfies, some

from .vocabulary import DRIVER, disk_scenario, gone, running, static_claim, user

AT_MOST_ONE = satisfies("at most one", lambda holders: len(holders) <= 1)


@disk_scenario(
    "exclusive-attach",
    "A ReadWriteOnce disk is never on two nodes",
    promise="The access mode ReadWriteOnce.",
    nodes=2,
)
def test_exclusive_attach(lab, cloud):
    here, there = lab.nodes[:2]
    # Shareable, so that the cloud itself would allow a second attachment.
    disk = cloud.make_disk("contested", shareable=True)
    data = static_claim(lab, "data", disk)
    first = running(lab, user(lab, "first", data, nodeName=here))

    with lab.always(cloud.holders(disk), AT_MOST_ONE):
        with lab.stricter("The driver refuses a second attachment even if Kubernetes asks for one"):
            spec = {"attacher": DRIVER, "nodeName": there, "source": {"persistentVolumeName": lab.unique("data")}}
            header = {
                "apiVersion": "storage.k8s.io/v1",
                "kind": "VolumeAttachment",
                "metadata": {"name": lab.unique("forced")},
            }
            forced = lab.apply({**header, "spec": spec})
            lab.eventually(forced.field("status.attachError.message"), contains("FailedPrecondition"), within=20)
            gone(lab, forced)

        with lab.step("A pod on another node waits"):
            second = user(lab, "second", data, nodeName=there)
            with lab.never(second.phase(), equals("Running")):
                lab.eventually(second.events("FailedAttachVolume"), some(contains("Multi-Attach")))

        with lab.step("It gets the disk once the first pod has gone"):
            gone(lab, first)
            running(lab, second)
            lab.expect(cloud.holders(disk), equals([there]))
