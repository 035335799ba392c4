import argparse
import threading
from pathlib import Path

import grpc

from runtime.agents import leasing
from runtime.agents.csi_proxy.asking import ask
from runtime.agents.csi_proxy.forwarding import Forwarder
from runtime.agents.csi_proxy.journal import Journal
from runtime.agents.csi_proxy.linking import keep_linking
from runtime.agents.csi_proxy.sending import Sender
from runtime.common import process

# gRPC itself answers this. A real method would not do: a driver that is up may answer it with UNAVAILABLE.
NO_SUCH_METHOD = "/driverlab.Proxy/IsServing"


def main() -> None:
    parser = argparse.ArgumentParser(prog="csi-proxy")
    parser.add_argument("--listen", type=Path, required=True)
    parser.add_argument("--driver", type=Path, required=True)
    parser.add_argument("--port", type=int, required=True)
    options = parser.parse_args()
    ending = process.begin()

    journal = Journal()
    options.listen.unlink(missing_ok=True)
    sender = Sender(options.driver, journal)
    operations = (journal.add_rule, journal.drop_rule, journal.changes, journal.proceed, journal.secrets)
    leasing.serve(options.port, *operations, sender.send, sender.resend, end_faults=journal.drop_rule)
    threading.Thread(target=keep_linking, args=[options.driver, options.listen, ending], daemon=True).start()
    # Callers take an open socket for a driver that is up, so ours opens only once the driver's has.
    while ask(options.driver, NO_SUCH_METHOD, b"", 5).code == grpc.StatusCode.UNAVAILABLE:
        if ending.wait(0.05):
            return
    server = Forwarder(options.driver, journal).listen(options.listen)
    ending.wait()
    journal.drop_rule()
    server.stop(grace=2).wait()
    options.listen.unlink(missing_ok=True)


if __name__ == "__main__":
    main()
