import os
from functools import partial
from pathlib import Path

from runtime.common import process, web
from runtime.common.certificates import Reloading
from runtime.vcd_simulator.accounts import Account
from runtime.vcd_simulator.api import answer
from runtime.vcd_simulator.cloud import Cloud
from runtime.vcd_simulator.levers import levers


def main() -> None:
    ending = process.begin()
    cloud = Cloud(Path("/shared/vcd"))
    account = Account(os.environ["VCD_USER"], os.environ["VCD_PASSWORD"], cloud.folder)
    web.control(8080, *levers(cloud, account))
    web.serve(8443, partial(answer, cloud, account), tls=Reloading(Path("/tls/tls.crt"), Path("/tls/tls.key")))
    while not ending.wait(0.05):
        with cloud.changed:
            cloud.advance()


if __name__ == "__main__":
    main()
