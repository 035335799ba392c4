"""An admission webhook that adds the CSI proxy to the pods that a driver's operator makes."""

import base64
import json
import sys
from functools import partial
from pathlib import Path
from typing import Any

from driverlab.csi.proxy_patch import CONTAINER, NoPlace, Object, Proxy, add_proxy
from driverlab.kube import containers
from runtime.common import process, web
from runtime.common.certificates import Reloading


def patch_for(pod: Object, proxy: Proxy, images: dict[str, str]) -> list[Object]:
    spec = pod["spec"]
    if CONTAINER in [each["name"] for each in spec["containers"]]:
        return []
    add_proxy(spec, proxy)
    for container in containers(spec):
        container["image"] = images.get(container["image"], container["image"])
    annotations = {**(pod["metadata"].get("annotations") or {}), "driverlab/injected": "true"}
    return [
        {"op": "replace", "path": "/spec", "value": spec},
        {"op": "add", "path": "/metadata/annotations", "value": annotations},
    ]


def answer(settings: dict[str, Any], request: web.Request) -> web.Reply:
    review = json.loads(request.body)
    asked = review.pop("request")
    try:
        patch = patch_for(asked["object"], Proxy(**settings["proxies"][request.path[1:]]), settings["images"])
        response = {
            "allowed": True,
            "patchType": "JSONPatch",
            "patch": base64.b64encode(json.dumps(patch).encode()).decode(),
        }
    except NoPlace as error:
        response = {"allowed": False, "status": {"message": " ".join(error.args).replace("{}", "the pod")}}
    return web.Reply.json({**review, "response": {"uid": asked["uid"], **response}})


if __name__ == "__main__":
    ending, keys = process.begin(), Reloading(Path("/tls/tls.crt"), Path("/tls/tls.key"))
    web.serve(int(sys.argv[1]), partial(answer, json.loads(sys.argv[2])), tls=keys)
    ending.wait()
