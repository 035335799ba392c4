import pytest

from .vocabulary import Cloud


@pytest.fixture
def cloud(lab):
    return Cloud(lab)
