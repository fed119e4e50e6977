from tests.inference.support import stored_model


def test_promote_stop_and_roll_back(hospital, tmp_path):
    model, api = stored_model(hospital, tmp_path), hospital.api(hospital.engineer)
    body = {"project": hospital.project.pk, "note": "Better on validation"}
    deployment = api.post(f"/api/v1/models/{model.pk}/promote/", body).json()
    url = f"/api/v1/deployments/{deployment['id']}/"
    assert (deployment["model"], deployment["revision"]) == (model.pk, 1)

    assert api.post(f"{url}stop/", {"seen": 1}).json()["model"] is None
    assert api.post(f"{url}roll-back/", {}).status_code == 400
    assert api.post(f"{url}roll-back/", {"seen": 2}).json()["model"] == model.pk
    assert api.post(f"{url}roll-back/", {"seen": 2}).status_code == 409
    history = [(line["action"], line["note"]) for line in api.get(url).json()["history"]]
    assert history == [("rolled-back", ""), ("stopped", ""), ("promoted", body["note"])]
