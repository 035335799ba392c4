from driverlab.scenario import equals, is_not, one_of

from .vocabulary import LABELLING_DRIVER, NAMESPACE, REGISTRATION, SECRET, injecting, webhook, webhook_scenario


@webhook_scenario(
    "cert-manager",
    "cert-manager issues, injects and reissues the webhook's certificate",
    promise="With an Issuer, a Certificate and CA injection, cert-manager provides the TLS certificate by itself.",
    components=["cert-manager", LABELLING_DRIVER, webhook(certificates="cert-manager")],
)
def test_cert_manager(lab):
    secret = lab.object("Secret", SECRET, NAMESPACE)
    authority = secret.field('data["ca.crt"]')
    bundle = lab.object("MutatingWebhookConfiguration", REGISTRATION).field("webhooks[0].clientConfig.caBundle")

    with lab.step("The certificate is issued, and its authority injected"):
        lab.eventually(
            lab.object("cert-manager.io/v1/Certificate", SECRET, NAMESPACE).condition("Ready"), equals("True")
        )
        first = lab.eventually(authority, is_not(equals(None)))
        lab.eventually(bundle, is_not(equals(None)), within=30)
        lab.eventually(injecting(lab), equals(True), within=120)

    with lab.step("Delete the Secret: a new certificate is issued, served and trusted"):
        before = bundle.now()
        lab.delete(secret)
        second = lab.eventually(authority, is_not(one_of(None, first)))
        lab.eventually(bundle, is_not(equals(before)))
        # cert-manager may keep the old authority in the bundle, which would hide a server that did not reload.
        registration = lab.object("MutatingWebhookConfiguration", REGISTRATION)
        registration.patch([{"op": "replace", "path": "/webhooks/0/clientConfig/caBundle", "value": second}])
        for server in lab.pods("app=ready-webhook", NAMESPACE):
            lab.eventually(server.output("base64", "-w0", "/tls/ca.crt").map(str.strip), equals(second), within=120)
        lab.eventually(injecting(lab), equals(True))
