"""Traces a child of its own, which saves a file as a careful program does."""

import json
import os
import sys

from runtime.agents.tracer.tracing import Tracer, Trap

waiting, going = os.pipe()
if not (child := os.fork()):
    os.read(waiting, 1)
    os.mkdir("d")
    descriptor = os.open("d/new", os.O_WRONLY | os.O_CREAT)
    os.write(descriptor, b"x")
    os.fsync(descriptor)
    os.close(os.open("d/new", os.O_RDONLY))
    try:
        os.rename("d/new", "d/state")
    except OSError as error:
        os.mkdir(f"d/errno-{error.errno}")
    os._exit(0)

asked = json.loads(sys.argv[1])
tracer = Tracer(child, asked and Trap(**asked))
# A container's processes are told by their mount namespace, which here is everybody's.
tracer.processes = lambda: [child]
tracer.attach()
os.write(going, b"!")
tracer.follow()
