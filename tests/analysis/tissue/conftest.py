import pytest

from tests.analysis.tissue.support import deploy, tissue_project


@pytest.fixture
def project(hospital):
    """With a model in service."""
    project = tissue_project(hospital)
    deploy(hospital, project)
    return project
