import pytest

from tests.support.hospital import Hospital


@pytest.fixture
def consortium(hospital):
    return Hospital("Union")
