import sys

from runtime.agents import leasing
from runtime.agents.node_agent.commands import Commands
from runtime.agents.tracer.traces import Traces
from runtime.common import process


def main() -> None:
    ending, traces, commands = process.begin(), Traces(), Commands()

    def end_faults() -> bool:
        was_armed = traces.disarm_all()
        return commands.run_deferred() or was_armed

    operations = (traces.arm, traces.events, traces.disarm, commands.prefix, commands.run, commands.defer)
    leasing.serve(int(sys.argv[1]), *operations, end_faults=end_faults)
    ending.wait()
    end_faults()


if __name__ == "__main__":
    main()
