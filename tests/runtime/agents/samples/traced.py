"""Traces a child of its own, which runs the given code."""

import json
import os
import sys

from runtime.agents.tracer.connections import Connections
from runtime.agents.tracer.scopes import NewContainers, OneContainer, Owner
from runtime.agents.tracer.tracing import Tracer
from runtime.agents.tracer.traps import Trap

if os.path.exists("restarting"):
    os.rename("restarting", "restarted")
    sys.exit()
program, traps, roots = json.loads(sys.argv[1])
waiting, going = os.pipe()
if not (child := os.fork()):
    os.read(waiting, 1)
    try:
        exec(program)
    except OSError as error:
        os.mkdir(f"errno-{error.errno}")
    os._exit(0)

scope = NewContainers(roots) if roots else OneContainer(child)
# A container's processes are known by their mount namespace, which here is everybody's.
scope.processes = lambda: [child]
scope.owner_of = lambda _: Owner("pod", "main")
tracer = Tracer(
    scope, [Trap(**each) for each in traps], Connections([]), lambda event: print(json.dumps(event), flush=True)
)
tracer.attach()
os.write(going, b"!")
tracer.follow()
