from django.core.management import call_command


def test_the_schema_is_valid_and_complete(tmp_path):
    call_command("spectacular", validate=True, fail_on_warn=True, file=tmp_path / "schema.yaml")
    assert "/api/v1/annotations/" in (tmp_path / "schema.yaml").read_text()


def test_errors_have_one_shape(hospital):
    api = hospital.api(hospital.admin)
    invalid = api.post("/api/v1/projects/", {"name": "x", "keep_every": 0}).json()
    assert invalid["detail"].startswith("keep_every:") and "keep_every" in invalid["fields"]
    assert list(api.post("/api/v1/projects/", {"name": hospital.project.name}).json()) == ["detail"]
    assert api.get("/api/v1/frames/?project=x").status_code == 400
    assert api.get(f"/api/v1/frames/{10**30}/").status_code == 404
