import argparse
import logging
import os
import threading
from functools import partial
from pathlib import Path

from driverlab.kube import Client
from runtime.common import process, web
from runtime.common.certificates import Reloading
from runtime.common.index import Index
from runtime.ready_webhook.decision import Policy
from runtime.ready_webhook.draining import Draining
from runtime.ready_webhook.reviews import answer

DEFAULTS = {
    "driver-name": "gcs.csi.ofek.dev",
    "driver-pods": "app=csi-gcs",
    "listen": ":9443",
    "tls-crt": "/tls/tls.crt",
    "tls-key": "/tls/tls.key",
}
# Well inside the two seconds that the API server gives us.
LOOKUP_SECONDS = 0.5


def main() -> None:
    parser = argparse.ArgumentParser(prog="ready-webhook")
    for flag, default in DEFAULTS.items():
        parser.add_argument(f"--{flag}", default=os.environ.get(flag.upper().replace("-", "_"), default))
    options = parser.parse_args()
    ending = process.begin()

    api = Client.in_cluster(timeout=LOOKUP_SECONDS)
    kinds = ("v1/PersistentVolumeClaim", "v1/PersistentVolume", "storage.k8s.io/v1/StorageClass")
    key, _, value = options.driver_pods.partition("=")
    policy = Policy(options.driver_name, (key, value), *(Index(api, kind) for kind in kinds))
    host, _, port = options.listen.rpartition(":")
    tls = Reloading(Path(options.tls_crt), Path(options.tls_key))
    threading.Thread(target=tls.follow, args=[ending], daemon=True).start()
    draining = Draining(partial(answer, policy), ending)
    web.serve(int(port), draining, tls=tls, host=host)
    logging.info("serving for the driver %s", options.driver_name)
    ending.wait()
    draining.wait_until_idle()


if __name__ == "__main__":
    main()
