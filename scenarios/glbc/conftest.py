import pytest

from .vocabulary import Glbc


@pytest.fixture
def glbc(lab):
    return Glbc(lab)
