import pytest

library = pytest.importorskip("absent_library")


def test_it(lab):
    assert library.works(lab)
