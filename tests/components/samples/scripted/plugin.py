"""A driver that does no more than register."""

import argparse

from driverlab.csi import messages
from runtime.common import nodeplugin, process, serving


class Node:
    def NodeGetInfo(self, _):
        return messages.NodeGetInfoResponse(node_id="any")


parser = argparse.ArgumentParser()
nodeplugin.add_options(parser, "scripted.example")
services = {serving.SERVICES["Identity"]: serving.Identity("scripted.example"), serving.SERVICES["Node"]: Node()}
nodeplugin.run(parser.parse_args(), services, process.begin())
