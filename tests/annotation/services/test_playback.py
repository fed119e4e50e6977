from unittest.mock import patch

import pytest
from shapely import Polygon

from endostudio.annotation.models import Moment, Playback
from endostudio.annotation.services import playback
from endostudio.platform.errors import Conflict
from endostudio.platform.jobs import control
from endostudio.platform.jobs.runner import run_job
from endostudio.platform.models import AuditEvent
from endostudio.vision.decoding import VideoFrame
from endostudio.workflows import redaction
from tests.inference.support import deploy, moving_blob, stored_model
from tests.workflows.support import give_analysis


@pytest.fixture
def video(hospital, tmp_path):
    recording = moving_blob(hospital, tmp_path)
    with pytest.raises(Conflict, match="no outline model"):
        playback.start(recording)
    deploy(hospital, stored_model(hospital, tmp_path))
    hospital.work()
    return recording


def test_outlines_follow_the_picture_across_a_pause(hospital, video, monkeypatch):
    api = hospital.api(hospital.annotator)
    started = api.post("/api/v1/playbacks/", {"recording": video.pk}).json()
    url = f"/api/v1/playbacks/{started['id']}/outlines/"
    monkeypatch.setattr(playback, "TURN_SECONDS", 0)
    other = control.start("settle-project", hospital.project, project_id=hospital.project.pk)
    run_job(hospital.institution.pk, started["job"]["id"])
    first = api.get(url).json()
    assert (len(first["moments"]), first["more"]) == (1, True)

    run_job(hospital.institution.pk, other.pk)
    hospital.work()
    rest = api.get(url, {"after": 0}).json()
    assert (rest["more"], rest["labels"][0]["name"]) == (False, "Polyp")
    moments = first["moments"] + rest["moments"]
    assert [moment["time_s"] for moment in moments] == pytest.approx([n / 5 for n in range(10)])
    places = [Polygon(moment["outlines"][0]["points"]).centroid.x for moment in moments]
    assert places == pytest.approx([50.5 + 10 * n for n in range(10)], abs=1.5)
    viewed = AuditEvent.objects.get(action="recording.viewed")
    assert (viewed.member, viewed.object_id) == (hospital.annotator, video.pk)


def test_asking_again_reuses_it_and_a_cut_drops_it(hospital, video):
    first = playback.start(video, 1)
    assert playback.start(video, 1) == first
    hospital.work()
    playback.start(video, 5)
    hospital.work()
    assert (Playback.objects.count(), Moment.objects.count()) == (1, 10)

    video.uploads.update(has_original=False)
    give_analysis(video.uploads.get(), is_video=True, count=1)
    redaction.add_cut(video, 0, 1, hospital.admin)
    outlines = f"/api/v1/playbacks/{Playback.objects.get().pk}/outlines/"
    assert hospital.api(hospital.admin).get(outlines).status_code == 409
    with pytest.raises(Conflict, match="privacy check"):
        playback.start(video)
    hospital.work()
    hospital.confirm(video)
    assert not Playback.objects.exists() and not Moment.objects.exists()


def test_each_turn_decodes_from_its_own_place(hospital, video, tmp_path, monkeypatch):
    long = playback.start(moving_blob(hospital, tmp_path, frames := 400), 1)
    monkeypatch.setattr(playback, "TURN_SECONDS", 0)
    control.start("settle-project", hospital.project, project_id=hospital.project.pk)
    real = VideoFrame.__init__
    with patch.object(VideoFrame, "__init__", autospec=True, side_effect=real) as made:
        for _ in range(turns := frames // 25 + 1):
            run_job(hospital.institution.pk, long.job_id)
    long.job.refresh_from_db()
    assert (long.job.state, long.job.attempt) == ("done", turns)
    assert [moment.time_s for moment in long.moments.all()] == pytest.approx(range(16))
    # Each turn goes back to a keyframe, 50 frames at most. From the start, it would be 3,400.
    assert frames <= made.call_count <= frames + 50 * turns
