import subprocess
from io import StringIO

import pytest

from driverlab.runner.narrator import Narrator
from driverlab.runner.options import Options
from driverlab.scenario.history import MANIFEST, History
from tests.test_redaction import knowing

SECRET = "open 'sesame' $HOME=1"


def pasted(line):
    """Return the arguments that a shell gives the program."""
    script = f"printf '%s\\n' {line.partition(' ')[2]}"
    return subprocess.run(["sh", "-c", script], capture_output=True, text=True, check=True).stdout.splitlines()


@pytest.mark.parametrize("setting", [f"password={SECRET}", f"a=1,auth.key={SECRET}", f"plain={SECRET}", "token=ses"])
def test_a_file_stands_for_a_secret_setting(home, setting):
    line = Options(check=".", set=(setting, "size=2")).command_for("a/b", knowing(SECRET))
    assert "ses" not in line.replace(str(home), "") and "<secret" not in line and "--set=size=2" in line
    assert pasted(line) == ["check", ".", "--select=a/b", f"--set={setting}", "--set=size=2"]
    assert [path.stat().st_mode & 0o777 for path in home.glob("secrets/*")] == [0o600]


def test_a_variable_that_holds_the_secret_stands_for_it(home, monkeypatch):
    monkeypatch.setenv("MY_PASSWORD", SECRET)
    line = Options(set=(f"password={SECRET}",)).command("replay", ["plan.yaml"])
    assert line.endswith(''' replay plan.yaml --set=password="$MY_PASSWORD"''')
    assert pasted(line)[-1] == f"--set=password={SECRET}" and not home.exists()


def test_a_line_works_where_a_secret_equals_an_ordinary_word(home):
    options = Options(check="charts/disk", set=("endpoint=http://storage:9000",))
    line = options.command_for("contract/mount", knowing("http://storage:9000", "disk", "check", "mount", "endpoint"))
    assert pasted(line) == ["check", "charts/disk", "--select=contract/mount", "--set=endpoint=http://storage:9000"]


def test_a_walk_through_keeps_secrets_out_of_its_directory_and_its_commands(home, tmp_path):
    stream, history = StringIO(), History(knowing("open-sesame"))
    history.listeners = [Narrator(stream, tmp_path / "repro", pause=False, until=None)]
    for obj in ({"kind": "Secret", "data": {"a": "eA=="}}, {"kind": "Pod", "env": "open-sesame"}, {"kind": "Pod"}):
        history.action("apply", ["kubectl", "-f", MANIFEST], [obj])
    history.action("log in", ["kubectl", "exec", "login open-sesame"])
    *applying, login = (pasted(line.removeprefix("  $ "))[-1] for line in stream.getvalue().splitlines())
    assert [path.startswith(str(home)) for path in applying] == [True, True, False]
    assert sorted(path.read_text() for path in (tmp_path / "repro").iterdir()) == ["*\n", "kind: Pod\n"]
    assert login == "login open-sesame" and "sesame" not in stream.getvalue()
