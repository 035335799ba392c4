import pytest

from driverlab.errors import UsageError


def test_helm(lab):
    with pytest.raises(UsageError, match="Secret default/tls exists already"):
        lab.helm("upgrade", "--install", "greedy", "./greedy", "-n", "default").wait()
    assert not lab.api.get("ConfigMap", "first", "default")
    with pytest.raises(UsageError, match="did not make it"):
        lab.helm("uninstall", "shop", "-n", "default").wait(check=False)
    lab.helm("install", "modest", "./modest", "-n", "default").wait()
