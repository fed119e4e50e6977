import pytest

from tests.analysis.motility.support import motility_project


@pytest.fixture
def project(hospital):
    return motility_project()


@pytest.fixture
def frames(hospital, project):
    """Three to pick, and one to spare."""
    return hospital.frames(4, project=project)
