import pytest


@pytest.fixture
def path(tmp_path):
    """As in quarantine, it has no extension. No message may repeat it."""
    return tmp_path / "jane-doe"
