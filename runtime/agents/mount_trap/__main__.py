import subprocess
import sys

from runtime.agents.mount_trap.tracing import kill_after_mount


def serve(port: int) -> None:
    from runtime.common import process, web

    # A process for each trap: when it ends, the kernel lets go of all that it traced.
    tracers: list[subprocess.Popen[bytes]] = []

    def arm(pid: int, nth: int) -> bool:
        tracers.append(
            subprocess.Popen(
                [sys.executable, "-m", "runtime.agents.mount_trap", str(pid), str(nth)], stdout=subprocess.PIPE
            )
        )
        return bool(tracers[-1].stdout and tracers[-1].stdout.readline())

    def disarm() -> bool:
        """Whether the trap had sprung."""
        tracer = tracers.pop()
        try:
            return b"killed" in tracer.communicate(timeout=0.3)[0]
        except subprocess.TimeoutExpired:
            tracer.kill()
            return b"killed" in tracer.communicate()[0]

    ending = process.begin()
    web.control(port, arm, disarm)
    ending.wait()


if __name__ == "__main__":
    if len(sys.argv) == 2:
        serve(int(sys.argv[1]))
    elif kill_after_mount(int(sys.argv[1]), int(sys.argv[2]), lambda: print("armed", flush=True)):
        print("killed")
