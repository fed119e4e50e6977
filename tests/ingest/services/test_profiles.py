import pytest

from endostudio.ingest.models import DeviceProfile, Upload
from tests.support.audit import recorded
from tests.support.confirmation import confirmed, go_ahead

OLD, NEW = [[0, 0, 0.5, 0.5]], [[0.5, 0.5, 1, 1]]


@pytest.fixture
def profile(hospital):
    return DeviceProfile.objects.create(name="Theatre 2", masks=OLD, is_default=True)


@pytest.fixture
def recording(hospital):
    (frame,) = hospital.frames(1, confirmed=False)
    Upload.objects.update(masks=NEW)
    return frame.recording


def profiles():
    return list(DeviceProfile.objects.values_list("name", "masks", "is_default"))


def test_replacing_is_asked_of_an_admin_and_can_be_undone(hospital, profile, recording):
    url, wish = hospital.url("save-profile", recording.pk), {"name": "theatre 2"}
    refused = hospital.browser(hospital.annotator).post(url, wish, follow=True)
    assert "only an admin can replace it" in refused.text
    admin = hospital.browser(hospital.admin)
    question = admin.post(url, wish)
    assert "no longer get" in question.text and profiles() == [("Theatre 2", OLD, True)]
    go_ahead(admin, question)
    assert profiles() == [("Theatre 2", NEW, True)]

    (former,) = admin.get(hospital.url("profiles")).context["former"]
    confirmed(admin, hospital.url("bring-back-profile", former.pk))
    assert profiles() == [("Theatre 2", OLD, True)]
    assert recorded("profile") == ["profile.replaced", "profile.restored"]


def test_a_deleted_profile_comes_back_under_its_id(hospital, profile):
    admin = hospital.browser(hospital.admin)
    confirmed(admin, hospital.url("delete-profile", profile.pk))
    assert hospital.send(b"video").masks == []
    api = hospital.api(hospital.admin)
    (former,) = api.get("/api/v1/former-profiles/").json()["results"]
    assert api.post(f"/api/v1/former-profiles/{former['id']}/restore/").json()["id"] == profile.pk
    assert hospital.send(b"video").masks == OLD


def test_anyone_adds_one_and_only_an_admin_moves_the_default(hospital, profile, recording):
    api, wish = hospital.api(hospital.annotator), {"recording": recording.pk, "name": "Clinic"}
    assert api.post("/api/v1/profiles/", wish | {"is_default": True}).status_code == 403
    added = api.post("/api/v1/profiles/", wish).json()
    assert hospital.api(hospital.admin).post("/api/v1/profiles/", wish).status_code == 409
    confirmed(hospital.browser(hospital.admin), hospital.url("default-profile", added["id"]))
    assert profiles() == [("Clinic", NEW, True), ("Theatre 2", OLD, False)]
    assert recorded("profile") == ["profile.added", "profile.not-default", "profile.default"]
