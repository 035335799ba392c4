"""The console script."""

import sys

from invoke.collection import Collection
from invoke.exceptions import ParseError
from invoke.program import Program

from driverlab.errors import suggestion


class Driverlab(Program):
    def print_help(self) -> None:
        print(f"Usage: {self.binary} TASK [--flags]    ({self.binary} TASK --help lists a task's flags)\n")
        self.list_tasks()

    def parse_tasks(self) -> None:
        try:
            super().parse_tasks()
        except ParseError as error:
            print(f"driverlab: {self._explained(error)}", file=sys.stderr)
            sys.exit(2)

    def _explained(self, error: ParseError) -> str:
        word = str(error).removeprefix("No idea what '").removesuffix("' is!")
        if word == str(error):
            return f"{error}\nSee: {self.binary} TASK --help"
        flags = list(error.context.flags) if error.context and word.startswith("-") else []
        if flags:
            return f"There is no flag {word}.\n{suggestion(word, flags)}"
        return f"There is no task or flag {word}.\n{suggestion(word, list(self.collection.task_names))}"


def run(tasks: Collection, binary: str) -> None:
    Driverlab(name="driverlab", version=_version(), namespace=tasks, binary=binary).run()


def _version() -> str:
    if not {"--version", "-V"} & set(sys.argv):
        return ""
    from importlib.metadata import version

    return version("driverlab")


def main() -> None:
    from driverlab.tasks import collection

    run(collection(), "driverlab")
