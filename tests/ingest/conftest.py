import pytest


@pytest.fixture
def video(hospital, exam_video):
    """An upload that has been through the pipeline, and waits for its privacy check."""
    upload = hospital.ingest(exam_video)
    assert upload.recording, upload.job.error
    return upload
