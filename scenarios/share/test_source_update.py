from .vocabulary import becomes, fresh, reading, share_scenario


@share_scenario(
    "source-update",
    "The files follow the source's keys exactly",
    promise="The driver watches Secrets and ConfigMaps, and there is a file for each of their keys.",
)
def test_source_update(lab, shared_secret):
    secret = shared_secret.source
    pod = reading(lab, secret.files)

    with lab.step("Change a key and add another"):
        secret.write({**secret.data, **fresh("password", "token")})
        becomes(lab, pod, secret.files, "update")

    with lab.stricter("A removed key loses its file"):
        secret.write({"user": secret.data["user"]})
        becomes(lab, pod, secret.files)

    with lab.stricter("A source with no keys leaves no files"):
        secret.write({})
        becomes(lab, pod, {})

    with lab.step("Fill the source again"):
        secret.write(fresh("user", "password", "token"))
        becomes(lab, pod, secret.files)

    with lab.stricter("A deleted source leaves no files"):
        lab.delete(secret.handle)
        becomes(lab, pod, {})
