import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, max_examples=50, deadline=None, database=None)
settings.load_profile("quick")


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("ENDOSTUDIO_PUBLIC_DATA")
    if not folder:
        pytest.skip("needs the public data: set ENDOSTUDIO_PUBLIC_DATA")
    return Path(folder).resolve()
