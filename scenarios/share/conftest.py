import pytest

from .vocabulary import shared


@pytest.fixture
def shared_secret(lab):
    with lab.step("Share a Secret, and let the default account get the Share"):
        return shared(lab)
