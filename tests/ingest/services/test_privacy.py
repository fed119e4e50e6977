import pytest

from endostudio.annotation.models import Annotation, FrameState
from endostudio.ingest.models import Recording, Upload
from endostudio.ingest.selectors import released_frames
from endostudio.ingest.services import privacy, profiles
from endostudio.operations.backup.verifying import verify
from endostudio.platform.errors import Conflict
from endostudio.platform.models import Patient
from endostudio.platform.services.projects import create_project
from endostudio.vision.encoding import write_png
from endostudio.vision.pipeline import Box
from tests.support.stored import pixels, stored_keys, video_pixels

MIDDLE = Box(0.6, 0.3, 0.8, 0.45)


def brightest_under_mask(image):
    height, width = image.shape[:2]
    return image[
        int(0.33 * height) : int(0.42 * height), int(0.63 * width) : int(0.77 * width)
    ].max()


def test_masks_and_cuts_reach_every_stored_picture(hospital, video):
    recording, first = video.recording, video.frames.first()
    seen, stored_before = Recording.objects.get().revision, len(stored_keys())
    assert brightest_under_mask(pixels(first)) > 80
    statuses = list(video.frames.values_list("status"))
    privacy.add_masks(first, [MIDDLE], False, hospital.admin)
    privacy.add_cut(recording, 1, 1.5, hospital.admin)
    with pytest.raises(Conflict, match="not applied yet"):
        privacy.confirm(recording, seen, hospital.admin)
    hospital.work()
    with pytest.raises(Conflict, match="look again"):
        privacy.confirm(recording, seen, hospital.admin)

    played = video_pixels(video)
    assert all(
        brightest_under_mask(image) < 16 for image in [*played, *map(pixels, video.frames.all())]
    )
    assert [index for index, image in enumerate(played) if image.max() < 16] == list(range(25, 38))
    assert {frame.status for frame in video.frames.filter(index__range=(25, 37))} == {"cut"}
    assert len(stored_keys()) == stored_before
    # Only thumbnails have no checksum.
    assert verify().is_clean and verify().without_checksum == video.frames.count()

    privacy.undo_edits(recording, hospital.admin)
    hospital.work()
    assert brightest_under_mask(pixels(first)) > 80
    assert list(video.frames.values_list("status")) == statuses


def test_a_mask_after_confirming_withdraws_the_frames_and_keeps_the_work(hospital, video):
    hospital.confirm(video.recording)
    frame = released_frames().first()
    version = hospital.answer(frame, hospital.square())
    size = pixels(frame).shape
    privacy.add_masks(frame, [MIDDLE], False, hospital.annotator)
    assert not released_frames().exists() and not FrameState.objects.filter(released=True).exists()
    api = hospital.api(hospital.annotator)
    assert api.get("/api/v1/frames/").data["count"] == 0
    for path in (f"frames/{frame.pk}/image", f"editor/{frame.pk}"):
        assert api.get(f"/api/v1/{path}/").status_code == 409
    hospital.work()
    assert brightest_under_mask(pixels(frame)) < 16 and pixels(frame).shape == size
    hospital.confirm(video.recording)
    assert Annotation.objects.get().current == version
    assert FrameState.objects.values_list("released", "status").get(pk=frame.pk) == (True, "agreed")
    with pytest.raises(Conflict, match="original has been deleted"):
        privacy.undo_edits(video.recording, hospital.admin)


def test_masks_saved_for_a_recorder_cover_its_next_file(hospital, exam, tmp_path):
    for index in (0, 1):
        write_png(tmp_path / f"{index}.png", exam.frame(index))
    first = hospital.ingest(tmp_path / "0.png")
    hospital.confirm(first.recording)
    privacy.add_masks(first.frames.get(), [MIDDLE], False, hospital.admin)
    hospital.work()
    profiles.save_profile(hospital.admin, first.recording, "Theatre 2", is_default=True)
    second = hospital.ingest(tmp_path / "1.png", "P-2")
    assert [brightest_under_mask(pixels(upload.frames.get())) for upload in (first, second)] == [
        0,
        0,
    ]


def test_a_mask_covers_the_same_file_in_a_second_project(hospital, exam, tmp_path):
    write_png(still := tmp_path / "still.png", exam.frame(0))
    first = hospital.ingest(still)
    privacy.add_masks(first.frames.get(), [MIDDLE], False, hospital.admin)
    second = hospital.ingest(still, project=create_project(name="Second"))
    assert second.duplicate_of == first and brightest_under_mask(pixels(second.frames.get())) == 0
    hospital.confirm(second.recording)
    privacy.add_masks(first.frames.get(), [Box(0, 0, 1, 1)], False, hospital.admin)
    assert not released_frames().exists()
    hospital.work()
    assert not pixels(second.frames.get()).any()


def test_many_recordings_are_confirmed_from_one_page(hospital):
    first, second, changed = (hospital.frames(1, confirmed=False)[0].recording for _ in range(3))
    seen = [f"{first.pk}:1", f"{second.pk}:1", f"{changed.pk}:0"]
    page = (
        hospital.browser(hospital.engineer)
        .post(hospital.url("confirm"), {"seen": seen}, follow=True)
        .text
    )
    assert "Confirmed 2 recordings" in page and "changed after you opened it" in page
    assert list(Recording.objects.filter(is_confirmed=True)) == [first, second]


def test_only_a_recording_with_no_work_can_be_deleted(hospital):
    (worked_on,) = hospital.frames(1)
    hospital.answer(worked_on)
    kept = stored_keys()
    with pytest.raises(Conflict, match="Experts have worked"):
        privacy.delete_files(worked_on.recording, hospital.admin)
    privacy.delete_files(hospital.frames(2, patient="Typo-1")[0].recording, hospital.admin)
    assert stored_keys() == kept
    assert Upload.objects.count() == Patient.objects.count() == 1
