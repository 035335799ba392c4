"""A home may be a directory that the user works in."""

import json
import shutil
from pathlib import Path

import pytest

from driverlab.providers import environments, marking

RELEASED = json.loads((Path(__file__).parents[1] / "released/stored/environment/environment.json").read_text())


def write(directory, files):
    directory.mkdir(parents=True)
    for name, text in files.items():
        (directory / name).write_text(text)
    return directory


def test_no_command_touches_a_directory_that_driverlab_did_not_make(cli, home):
    theirs = {
        "prod": {"values.yaml": "a: 1"},
        "default": {"environment.json": '{"name": "default"}', "local.json": "{}", "owner.lock": ""},
        "locked": {"owner.lock": "jane"},
        "copy": {"environment.json": json.dumps(RELEASED | {"throwaway": True})},
        "empty": {},
        ".removing-soon": {"notes": "x"},
    }
    for name, files in theirs.items():
        write(home / "environments" / name, files)
    before = set(home.rglob("*"))
    marking.mark(write(home / "environments/killed", {}))

    assert "No environment is up" in cli("status")
    assert "There is no environment named default" in cli("down")
    assert "There is no environment named prod" in cli("status", "--name=prod", status=2)
    assert "driverlab did not make it" in cli("up", "--name=prod", status=2)
    assert set(home.rglob("*")) - {home / "environments/.lock"} == before


@pytest.mark.parametrize(
    ("files", "swept"),
    [
        ({"environment.json": json.dumps(RELEASED | {"name": "old", "throwaway": True})}, True),
        ({"environment.json": json.dumps(RELEASED | {"name": "old", "throwaway": False})}, False),
        ({"owner.lock": ""}, True),
        ({"owner.lock": "", "environment.json": '{"for', "supervisor.json": "{}"}, False),
    ],
)
def test_an_environment_from_before_marks_is_still_removed(home, files, swept):
    directory = write(home / "environments/old", files)
    assert environments.exists("old") != swept
    if not swept:
        environments.remove("old")
    assert not directory.exists()


def test_a_copy_of_an_environment_and_a_link_to_one_are_the_users(tmp_path):
    marking.mark(own := write(tmp_path / "a/own", {}))
    (tmp_path / "own").symlink_to(own)
    copy = shutil.copytree(own, tmp_path / "backup")
    assert [marking.is_environment(each) for each in (own, tmp_path / "own", copy)] == [True, False, False]
