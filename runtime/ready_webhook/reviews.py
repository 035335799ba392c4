"""The webhook's HTTP interface."""

import base64
import json

from driverlab.kube import Object
from runtime.common.web import Reply, Request
from runtime.ready_webhook.decision import Policy

PATH = "/mutate-inject-driver-ready-selector"


def answer(policy: Policy, request: Request) -> Reply:
    if request.path == "/healthz":
        return Reply(200, b"OK")
    if request.path != PATH:
        return Reply(404, b"no such path")
    if request.method != "POST":
        return Reply(405, b"only POST is served", headers={"Allow": "POST"})
    try:
        return Reply.json(_respond(policy, json.loads(request.body)))
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        return Reply(400, f"this is not a review of a pod's creation: {error!r}".encode())


def _respond(policy: Policy, review: Object) -> Object:
    asked = review["request"]
    if asked["operation"] != "CREATE":
        raise ValueError(f"the operation is {asked['operation']}")
    response = {"uid": asked["uid"], "allowed": True}
    if patch := policy.patch_for(asked["object"], asked["namespace"]):
        response |= {"patchType": "JSONPatch", "patch": base64.b64encode(json.dumps(patch).encode()).decode()}
    return {"apiVersion": review["apiVersion"], "kind": review["kind"], "response": response}
