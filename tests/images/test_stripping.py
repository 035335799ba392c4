import subprocess
import sys

import pytest

from driverlab.images.stripping import stripped
from driverlab.toolchain import conda


@pytest.mark.skipif(sys.platform != "linux", reason="it runs a Linux program")
def test_a_stripped_program_is_smaller_and_runs(tmp_path):
    prefix = conda.bundle("python")
    whole, program = (prefix / "bin/python3.11").read_bytes(), tmp_path / "python"
    program.write_bytes(stripped(whole))
    program.chmod(0o755)
    assert program.stat().st_size < len(whole) / 2
    assert subprocess.check_output([program, "-Bc", "print(6 * 7)"], env={"PYTHONHOME": prefix}) == b"42\n"


def test_a_script_stays_as_it_is():
    assert stripped(b"#!/bin/sh\n") == b"#!/bin/sh\n"
