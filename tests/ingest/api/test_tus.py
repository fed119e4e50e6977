import base64

import pytest
from tusclient.client import TusClient

from endostudio.ingest.models import Upload
from endostudio.platform.models import Job, Patient
from endostudio.platform.services.institutions import create_token

CONTENT = bytes(range(256)) * 40


def test_a_stock_client_resumes_from_the_last_stored_byte(hospital, live_server, tmp_path):
    (file := tmp_path / "Rossi.mp4").write_bytes(CONTENT)
    token = {"Authorization": f"Token {create_token(hospital.annotator, 'tus')}"}
    client = TusClient(f"{live_server.url}/api/v1/uploads/", headers=token)
    metadata = {"project": str(hospital.project.pk), "patient": "L-1", "filename": file.name}
    with file.open("rb") as stream:
        first = client.uploader(file_stream=stream, chunk_size=1000, metadata=metadata)
        first.upload(stop_at=3000)
        assert not Job.objects.exists()
        second = client.uploader(file_stream=stream, url=first.url)
        assert second.offset == 3000
        second.upload()
    upload = Upload.objects.get()
    assert upload.original.read_bytes() == CONTENT
    assert upload.job.state == "queued"
    assert "Rossi" not in str([*Upload.objects.values(), *Job.objects.values(), upload.original])


def create(hospital, api, length=10, patient="L-1", version="1.0.0", **more):
    pairs = {"project": str(hospital.project.pk), "patient": patient, **more}
    metadata = ",".join(
        f"{key} {base64.b64encode(text.encode()).decode()}" for key, text in pairs.items()
    )
    headers = {"Tus-Resumable": version, "Upload-Length": str(length), "Upload-Metadata": metadata}
    return api.post("/api/v1/uploads/", headers=headers)


@pytest.mark.parametrize(
    ("wrong", "status", "cause"),
    [
        ({"length": 21 * 10**9}, 413, "limit of 20 GB"),
        ({"length": 0}, 400, "empty"),
        ({"length": "-1"}, 400, "number of bytes"),
        ({"patient": "Mario Rossi"}, 400, "Never enter a name"),
        ({"version": "0.2"}, 412, "Tus-Resumable"),
    ],
)
def test_refusals_come_before_any_byte(hospital, wrong, status, cause):
    response = create(hospital, hospital.api(hospital.admin), **wrong)
    assert response.status_code == status and cause in response.data["detail"]
    assert not Upload.objects.exists() and not Patient.objects.exists()


def test_a_piece_must_fit_and_come_from_the_sender(hospital):
    api = hospital.api(hospital.admin)
    url = create(hospital, api)["Location"]

    def patch(offset, piece, client=api):
        headers = {"Tus-Resumable": "1.0.0", "Upload-Offset": str(offset)}
        return client.generic(
            "PATCH", url, piece, "application/offset+octet-stream", headers=headers
        ).status_code

    assert patch(0, b"abcd") == 204
    assert patch(0, b"abcd") == 409
    assert patch(4, b"far too long") == 413
    assert patch(4, b"ef", hospital.api(hospital.engineer)) == 403
    original = Upload.objects.get().original
    assert original.read_bytes() == b"abcd"
    assert api.delete(url).status_code == 204
    assert not original.exists() and not Patient.objects.exists()
