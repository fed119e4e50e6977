import os
from pathlib import Path

import pytest
from django.core.cache import cache
from hypothesis import settings as hypothesis

from endostudio.platform.tenancy import scope
from endostudio.vision.synthetic import Exam
from tests.support.hospital import Hospital

hypothesis.register_profile(
    "quick", derandomize=True, max_examples=50, deadline=None, database=None
)
hypothesis.load_profile("quick")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"public_data", "sam_folder"}.intersection(item.fixturenames):
            item.add_marker("thorough")


@pytest.fixture(scope="session")
def public_data():
    folder = os.environ.get("ENDOSTUDIO_PUBLIC_DATA")
    if not folder:
        pytest.skip("needs the public data: set ENDOSTUDIO_PUBLIC_DATA")
    return Path(folder).resolve()


@pytest.fixture
def hospital(transactional_db, settings, tmp_path):
    """In scope, with real commits, and folders of its own."""
    for name in ("MEDIA_ROOT", "QUARANTINE_DIR", "SCRATCH_DIR", "DROP_DIR"):
        (tmp_path / name).mkdir()
        setattr(settings, name, tmp_path / name)
    settings.MODELS_DIR = tmp_path / "models"
    settings.SAM_DIR = tmp_path / "no-model"
    cache.clear()
    ours = Hospital("North")
    with scope(ours.institution):
        yield ours


@pytest.fixture
def other_hospital(hospital):
    return Hospital("South")


@pytest.fixture(scope="session")
def exam():
    return Exam(seed=1, frames=50, size=(640, 400), name="ROSSI MARIO")


@pytest.fixture(scope="session")
def exam_video(exam, tmp_path_factory):
    return exam.write(tmp_path_factory.mktemp("exam") / "Rossi Mario 1956.mp4")
