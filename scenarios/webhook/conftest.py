import pytest

from ..share.conftest import shared_secret
from .vocabulary import Certificates, is_working

__all__ = ["shared_secret"]


@pytest.fixture
def certificates(lab):
    is_working(lab)
    return Certificates(lab)
