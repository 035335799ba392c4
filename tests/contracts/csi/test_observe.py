import subprocess

import pytest

from driverlab.contracts.csi import observe


@pytest.mark.parametrize(("last_minute", "expected"), [("12.50", False), ("96.01", True)])
def test_a_node_is_overloaded_by_its_last_minute(last_minute, expected):
    pressure = f"some avg10=99.00 avg60={last_minute} avg300=40.00 total=1\nfull avg10=0.00 avg60=0.00 avg300=0.00"
    assert observe.is_overloaded(pressure) == expected


@pytest.mark.parametrize(("files", "expected"), [(["loop0", "loop2"], ""), (["loop0", "loop10"], "loop2\n")])
def test_a_node_has_run_out_if_it_lacks_the_next_free_loop_device(tmp_path, files, expected):
    for path in ("sys/block/loop0/loop", "sys/block/loop2", "sys/block/loop10", *(f"dev/{name}" for name in files)):
        (tmp_path / path).mkdir(parents=True)
    assert subprocess.check_output(["sh", "-c", observe.FREE_LOOP, tmp_path], text=True) == expected
