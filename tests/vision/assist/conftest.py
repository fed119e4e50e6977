import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def sam_folder():
    folder = os.environ.get("ENDOSTUDIO_SAM_DIR")
    if not folder:
        pytest.skip("needs SAM: set ENDOSTUDIO_SAM_DIR to what `endostudio models fetch` made")
    return Path(folder).resolve()
