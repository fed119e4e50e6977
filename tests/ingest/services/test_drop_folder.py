import pytest

from endostudio.ingest.models import Upload
from endostudio.ingest.services import drop_folder


@pytest.fixture
def drop(hospital, settings):
    settings.DROP_QUIET_SECONDS = 0

    def drop(path):
        file = drop_folder.root() / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(b"video")
        return file

    return drop


def test_a_file_is_taken_once_it_has_stopped_growing(hospital, drop, settings):
    file = drop("North Larynx/L-1/series 1/Rossi.mp4")
    settings.DROP_QUIET_SECONDS = 3600
    drop_folder.take_finished_files()
    assert not Upload.objects.exists()
    settings.DROP_QUIET_SECONDS = 0
    drop_folder.take_finished_files()
    upload = Upload.objects.get()
    assert (upload.project, upload.patient.pseudonym, upload.job.kind) == (
        hospital.project,
        "L-1",
        "ingest",
    )
    assert not file.exists()
    hospital.work()
    assert upload.original.read_bytes() == b"video" and not upload.dropped.exists()


def test_misplaced_files_stay_and_are_counted_without_their_names(hospital, drop):
    paths = ["a.mp4", "other/L-1/a.mp4", "north-larynx/Rossi Mario/a.mp4"]
    files = [
        drop(path) for path in (*paths, "north-larynx/L-1/a.mp4.part", "north-larynx/L-1/.DS_Store")
    ]
    drop_folder.take_finished_files()
    assert all(file.exists() for file in files) and not Upload.objects.exists()
    page = hospital.browser(hospital.admin).get(hospital.url("upload", hospital.project.pk)).text
    assert page.count("1 file in the drop folder") == 3 and "Rossi" not in page


def test_a_failed_move_keeps_the_file_and_logs_no_name(drop, caplog):
    file = drop("north-larynx/L-1/Rossi.mp4")
    (drop_folder.root() / ".taken").write_text("in the folder's way")
    drop_folder.take_finished_files()
    assert file.exists() and not Upload.objects.exists()
    assert "could not be taken" in caplog.text and "Rossi" not in caplog.text


def test_links_are_not_followed(drop, tmp_path):
    (elsewhere := tmp_path / "elsewhere").mkdir()
    (elsewhere / "private.mp4").write_bytes(b"theirs")
    folder = drop("north-larynx/L-1/.keep").parent
    (folder / "link.mp4").symlink_to(elsewhere / "private.mp4")
    (folder.parent / "L-2").symlink_to(elsewhere)
    drop_folder.take_finished_files()
    assert not Upload.objects.exists()
