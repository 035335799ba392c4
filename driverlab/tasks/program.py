"""The console script."""

import inspect
import sys
from pathlib import Path
from typing import Any

from invoke.collection import Collection
from invoke.exceptions import ParseError
from invoke.program import Program
from invoke.tasks import Task

from driverlab.errors import suggestion
from driverlab.tasks.defining import exit_for_closed_output
from driverlab.tasks.examples import EXAMPLES


class Driverlab(Program):
    def print_help(self) -> None:
        print(f"Usage: {self.binary} TASK [--flags]    ({self.binary} TASK --help lists a task's flags)\n")
        self.list_tasks()
        print(f"For completion in bash (or zsh, or fish): source <({self.binary} --print-completion-script bash)")

    def print_task_help(self, name: str) -> None:
        task, context = self.collection[name], self.parser.contexts[name]
        words = [str(argument.name).upper() for argument in context.positional_args]
        words += [f"[{optional.upper()}]"] if (optional := getattr(task.body, "optional", None)) else []
        words += ["[--flags]"] if context.flags else []
        print(f"Usage: {' '.join([self.binary, name, *words])}\n\n{inspect.getdoc(task)}\n")
        if context.flags:
            self.print_columns([(flag, text or "") for flag, text in context.help_tuples()])
        print(f"Example: {self.binary} {name} {EXAMPLES.get(name, '')}".rstrip())

    def normalize_argv(self, argv: list[str] | None) -> None:
        super().normalize_argv(argv)
        program, *words = self.argv
        own = words[: words.index("--")] if "--" in words else words
        if self.namespace and own and own[0] in self.namespace.task_names:
            if {"--help", "-h"} & set(own):
                # invoke would take it for a positional argument's value.
                self.argv = [program, "--help", own[0]]
            else:
                self.argv = [program, own[0], *_flagged(self.namespace[own[0]], own[1:]), *words[len(own) :]]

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


def _flagged(task: Task[Any], words: list[str]) -> list[str]:
    """With its flag before a task's optional argument, since invoke's positional ones are all required."""
    optional = getattr(task.body, "optional", None)
    valued = {f"--{name.replace('_', '-')}" for each in task.get_arguments() if each.takes_value for name in each.names}
    bare = [i for i, word in enumerate(words) if not word.startswith("-") and (i == 0 or words[i - 1] not in valued)]
    if bare and optional:
        return [*words[: bare[0]], f"--{optional}", *words[bare[0] :]]
    if bare and getattr(task.body, "several", None):
        return ["\0".join(words[i] for i in bare), *(word for i, word in enumerate(words) if i not in bare)]
    return words


def run(tasks: Collection, binary: str) -> None:
    program = Driverlab(
        name="driverlab", version=_version(), namespace=tasks, binary=binary, binary_names=[Path(binary).name]
    )
    try:
        try:
            program.run()
        finally:
            # Python's own flush at its exit would print the error. Unlike sys.stdout.flush, this needs no stdout.
            print(end="", flush=True)
    except BrokenPipeError:
        exit_for_closed_output()


def _version() -> str:
    if not {"--version", "-V"} & set(sys.argv):
        return ""
    from importlib.metadata import version

    return version("driverlab")


def main() -> None:
    from driverlab.tasks import collection

    run(collection(), "driverlab")
