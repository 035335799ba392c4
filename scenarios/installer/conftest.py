import pytest

from .vocabulary import Chart, select


@pytest.fixture
def chart(lab):
    return Chart(lab)


@pytest.fixture
def host(lab):
    return select(lab, lab.nodes[0])


@pytest.fixture
def hosts(lab):
    return [select(lab, name) for name in lab.nodes[:2]]
