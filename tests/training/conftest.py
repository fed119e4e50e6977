import pytest

from tests.datasets.support import freeze
from tests.training.support import with_lesions


@pytest.fixture
def version(hospital):
    """P-1 and P-2 are for training, P-3 for validation, and P-4 for the test."""
    with_lesions(hospital)
    return freeze(hospital)
