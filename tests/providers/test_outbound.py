import os
import subprocess
import sys
from pathlib import Path

import pytest

from driverlab.providers.local import outbound


@pytest.mark.skipif(os.geteuid() != 0 or bool(outbound.lack()), reason="it needs root and /dev/net/tun")
def test_with_outbound_access_a_node_resolves_names(standing, home, tmp_path):
    # There is no network inside, so all is fetched first: by this, and by the standing environment.
    outbound.command()
    (tmp_path / "resolv.conf").write_text("nameserver 127.0.0.1\n")
    script = [sys.executable, Path(__file__).with_name("samples") / "resolving.py"]
    argv = ["unshare", "--net", "--mount", *script, tmp_path / "resolv.conf", str(standing.spec.kubernetes)]
    done = subprocess.run(argv, capture_output=True, text=True)
    assert "Address: 192.0.2.7" in done.stdout, done.stderr
