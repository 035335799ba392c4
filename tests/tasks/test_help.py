import os
import shlex
import subprocess
import sys

import pytest

from driverlab.tasks import collection
from driverlab.tasks.examples import EXAMPLES
from driverlab.tasks.program import Driverlab


def program():
    return Driverlab(namespace=collection(), binary="driverlab", binary_names=["driverlab"])


@pytest.mark.parametrize("name", collection().task_names)
def test_each_task_has_help_with_an_example_that_parses(name, capsys):
    program().run(["driverlab", name, "--help"], exit=False)
    example = capsys.readouterr().out.rpartition("Example: ")[2].strip()
    assert example == f"driverlab {name} {EXAMPLES.get(name, '')}".strip()
    parsing = program()
    parsing.create_config()
    parsing.parse_core(shlex.split(example))
    parsing.parse_collection()
    parsing.parse_tasks()
    assert [task.name for task in parsing.tasks] == [name]


def test_completion_offers_tasks_and_flags(cli):
    assert "complete -F _complete_driverlab" in cli("--print-completion-script", "bash")
    assert "check" in cli("--complete", "--", "driverlab").split()
    assert "--select" in cli("--complete", "--", "driverlab", "check", "--").split()


@pytest.mark.parametrize("unbuffered", ["", "1"])
@pytest.mark.parametrize("words", [["--help"], ["check", "--help"], ["rules"]], ids=" ".join)
def test_output_that_nobody_reads_ends_quietly(words, unbuffered):
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as output:
        argv, variables = [sys.executable, "-m", "driverlab", *words], {**os.environ, "PYTHONUNBUFFERED": unbuffered}
        done = subprocess.run(argv, stdout=output, stderr=subprocess.PIPE, text=True, env=variables)
    assert (done.returncode, done.stderr) == (141, "")


def test_the_program_runs_without_standard_output():
    argv = ["sh", "-c", '"$0" -m driverlab rules >&-', sys.executable]
    done = subprocess.run(argv, stderr=subprocess.PIPE, text=True)
    assert (done.returncode, done.stderr) == (0, "")
