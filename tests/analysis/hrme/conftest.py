import pytest

from tests.analysis.hrme.support import Clinic


@pytest.fixture
def clinic(hospital):
    return Clinic(hospital)
