import os
import subprocess
import sys
from pathlib import Path

from driverlab.waiting import poll


def test_the_printed_commands_give_the_same_result_in_a_fresh_environment(cli, standing, tmp_path, monkeypatch):
    stopped = cli("repro", "share/removal", f"--name={standing.name}", "--until=start a pod")
    assert "Step 2" in stopped
    assert "Step 3" not in stopped
    output = cli("repro", "share/removal", f"--name={standing.name}")
    assert "Step 3: Delete the Share" in output
    assert f"down --name {standing.name}" in output
    assert "is empty" in cli("logs", "share-driver", f"--name={standing.name}")
    assert (
        cli("shell", "node-2", f"--name={standing.name}", "--", "sh", "-c", "echo 'a  b' $(hostname)")
        == "a  b node-2\n"
    )

    monkeypatch.setenv("DRIVERLAB_HOME", str(tmp_path / "fresh"))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}:{os.environ['PATH']}")
    cli("up", "--nodes=1")
    exports = cli("env")

    def paste(command):
        argv = ["sh", "-ec", f"{exports}{command}"]
        return subprocess.run(argv, cwd=tmp_path, capture_output=True, text=True, check=True).stdout

    try:
        commands = [line.removeprefix("  $ ") for line in output.splitlines() if line.startswith("  $ ")]
        listings = [output for command in commands if (output := paste(command)) and " ls -lRL " in command]
        assert "password" in listings[0]
        poll(lambda: "password" not in paste(next(c for c in commands if " ls -lRL " in c)), 20, AssertionError)
    finally:
        cli("down")
