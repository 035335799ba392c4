from driverlab.scenario import contains, equals

from .vocabulary import fresh, grant, reading, service_account, share, share_scenario, source


@share_scenario(
    "mount",
    "A pod reads a shared Secret and a shared ConfigMap",
    promise="Each key is a file under secrets/ or configmaps/, in a directory named namespace:name.",
)
def test_mount(lab, shared_secret):
    with lab.step("A pod sees the Secret's keys as files"):
        pod = reading(lab, shared_secret.files)
        password = f"/data/{shared_secret.source.folder}/password"
        lab.expect(pod.output("stat", "-L", "-c", "%a", password), equals("644\n"))

    with lab.step("Another sees a ConfigMap's data and binaryData"):
        settings = source(lab, "settings", {**fresh("version"), "logo": b"\xff\xfe\x00"}, kind="ConfigMap")
        share(lab, settings, "settings")
        grant(lab, name="settings")
        reading(lab, settings.files, "reader", of="settings")

    with lab.stricter("The data is kept in memory, not on the node's disk"):
        lab.expect(pod.output("grep", " /data ", "/proc/mounts"), contains(" tmpfs "))

    with lab.stricter("A right that is given to the account's group counts too"):
        grant(lab, service_account(lab, "member"), group=f"system:serviceaccounts:{lab.namespace}")
        reading(lab, shared_secret.files, "member", account="member")
