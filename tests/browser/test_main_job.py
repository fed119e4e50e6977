"""The whole path on a real site, from an empty folder to an exported polygon."""

import os
import re
import zipfile
from pathlib import Path

import numpy as np
import pytest
from matplotlib.path import Path as Curve
from playwright.sync_api import expect
from pycocotools.coco import COCO

from endostudio.vision.decoding import read_stills
from endostudio.vision.synthetic import Exam
from tests.support.hospital import PASSWORD
from tests.support.pages import Editor, assert_accessible
from tests.support.site import whole_site
from tests.support.stored import files_in

# In fractions of the frame. Lopsided, so that a flip or a swap of axes shows.
OUTLINE = np.array([(0.3, 0.25), (0.7, 0.3), (0.6, 0.45), (0.35, 0.7)])
INGEST_MS = 900_000


@pytest.fixture
def videos(exam_video, tmp_path):
    """Real ones where the public data is at hand. Their file names are a patient's."""
    if folder := os.environ.get("ENDOSTUDIO_PUBLIC_DATA"):
        sources = [
            Path(folder, "videos/larynx_stroboscopy.mp4"),
            Path(folder, "composed-exam/exam.mp4"),
        ]
    else:
        sources = [
            Exam(seed=2, frames=50, size=(640, 400)).write(tmp_path / "other.mp4"),
            exam_video,
        ]
    return [
        {
            "name": f"Rossi Mario {number}.mp4",
            "mimeType": "video/mp4",
            "buffer": source.read_bytes(),
        }
        for number, source in enumerate(sources)
    ]


def create_account(page, link, name, email=None):
    page.goto(link)
    assert_accessible(page)
    page.get_by_label("Your name").fill(name)
    if email:
        page.get_by_label("Email").fill(email)
    page.get_by_label("Choose a password").fill(PASSWORD)
    page.get_by_label("Password again").fill(PASSWORD)
    page.get_by_role("button", name="Create").click()
    expect(page.locator("summary", has_text=name)).to_be_visible()
    assert_accessible(page)
    return page


def onboard(system, name):
    system.get_by_label("Hospital or research group").fill(name)
    system.get_by_label("Email of its admin").fill(f"admin@{name}.example")
    system.get_by_role("button", name="Onboard").click()
    expect(system.get_by_role("status")).to_contain_text(f"admin@{name}.example")
    return system.get_by_label("Invitation link").input_value()


def invite(admin, role):
    admin.get_by_role("link", name="Members").click()
    form = admin.locator("form", has_text="Invite someone")
    form.get_by_label("Email").fill(f"{role}@north.example")
    form.get_by_label(role).check()
    form.get_by_role("button").click()
    return admin.get_by_label("Invitation link").input_value()


def upload_and_confirm(admin, videos):
    admin.get_by_role("link", name="New project").click()
    admin.get_by_label("Name").fill("Larynx study")
    admin.get_by_role("button", name="Create project").click()
    admin.get_by_role("link", name="Upload recordings").click()
    expect(admin.get_by_text("Never enter a name")).to_be_visible()
    letter = {"name": "Rossi.mp4", "mimeType": "video/mp4", "buffer": b"A letter, not a video."}
    admin.locator("[type=file]").set_input_files([*videos, letter])
    admin.get_by_label("Patient pseudonym").fill("LAR-001")
    admin.get_by_role("button", name="Upload 3 files").click()
    expect(admin.get_by_role("link", name="Check and confirm")).to_have_count(2, timeout=INGEST_MS)
    expect(admin.get_by_role("button", name="Try again")).to_be_visible()
    assert_accessible(admin)

    admin.get_by_role("link", name="Privacy check").click()
    expect(admin.get_by_label("I see no identifier")).to_have_count(2)
    for tick in admin.get_by_label("I see no identifier").all():
        tick.check()
    admin.get_by_role("button", name="Confirm").click()
    expect(admin.get_by_text("Confirmed 2 recordings")).to_be_visible()


def outline_a_frame(expert):
    """Returns the frame's id, and the polygon in its pixels."""
    for step in ("Larynx study", "LAR-001"):
        expert.get_by_role("link", name=step).click()
    expert.locator(".frames a").first.click()
    editor = Editor(expert)
    frame_id = editor.frame_id
    size = expert.locator("#canvas img").first.evaluate("i => [i.naturalWidth, i.naturalHeight]")
    expert.get_by_role("button", name="Polyp").click()
    editor.polygon((OUTLINE * size).tolist())
    expert.get_by_role("button", name="Submit Enter").click()
    expect(expert.locator(f'body[data-drawable]:not([data-drawable="{frame_id}"])')).to_be_visible()
    return frame_id, OUTLINE * size


def export(engineer, format_key, folder):
    engineer.goto("/")
    for step in ("Larynx study", "Export"):
        engineer.get_by_role("link", name=step, exact=True).click()
    earlier = engineer.get_by_role("link", name="Download").count()
    engineer.get_by_label("Format").select_option(format_key)
    engineer.get_by_role("button", name="Export").click()
    expect(engineer.get_by_role("link", name="Download")).to_have_count(earlier + 1)
    with engineer.expect_download() as download:
        engineer.get_by_role("link", name="Download").first.click()
    zipfile.ZipFile(download.value.path()).extractall(folder)
    return folder


def inside(polygon, size):
    """Which pixel centres lie in the polygon, by a route that shares no code with the product."""
    xs, ys = np.meshgrid(np.arange(size[0]) + 0.5, np.arange(size[1]) + 0.5)
    return Curve(polygon).contains_points(np.c_[xs.ravel(), ys.ravel()]).reshape(xs.shape)


def test_from_video_to_exported_polygon(new_page, videos, tmp_path):
    with whole_site(tmp_path) as site:
        setup = re.search(r"http\S+/setup/\S+", site.log.read_text())[0]
        system = create_account(new_page(site.url), setup, "Root", "root@example.org")
        admin = create_account(new_page(site.url), onboard(system, "north"), "North admin")
        stranger = create_account(new_page(site.url), onboard(system, "south"), "South admin")
        upload_and_confirm(admin, videos)
        expert = create_account(new_page(site.url), invite(admin, "annotator"), "Expert")
        engineer = create_account(new_page(site.url), invite(admin, "engineer"), "Engineer")
        frame_id, polygon = outline_a_frame(expert)

        folder = export(engineer, "coco", tmp_path / "coco")
        coco = COCO(folder / "annotations.json")
        (image,), (annotation,) = coco.imgs.values(), coco.anns.values()
        size = image["width"], image["height"]
        assert coco.cats[annotation["category_id"]]["name"] == "Polyp"
        exported, drawn = coco.annToMask(annotation).astype(bool), inside(polygon, size)
        assert (exported & drawn).sum() / (exported | drawn).sum() > 0.97
        (picture,) = folder.rglob(Path(image["file_name"]).name)
        assert (
            picture.read_bytes() == expert.request.get(f"/i/north/frames/{frame_id}/image/").body()
        )
        assert next(read_stills(picture)).shape[1::-1] == size

        yolo = export(engineer, "yolo-seg", tmp_path / "yolo")
        (labels,) = (yolo / "labels").rglob("*.txt")
        class_index, *numbers = labels.read_text().split()
        assert class_index == "3"
        assert np.allclose(np.reshape(np.float64(numbers), (-1, 2)), OUTLINE, atol=0.005)

        download = engineer.get_by_role("link", name="Download").first.get_attribute("href")
        for url in (
            "/i/north/projects/1/",
            f"/i/north/frames/{frame_id}/image/",
            "/i/north/recordings/1/video/",
            download,
        ):
            assert admin.request.get(url).status == 200
            assert system.request.get(url).status == stranger.request.get(url).status == 404
            assert stranger.request.get(url.replace("north", "south")).status == 404
        stranger.reload()
        expect(stranger.get_by_text("No project yet")).to_be_visible()

        admin.goto("/i/north/projects/1/upload/")
        admin.get_by_role("button", name="Remove").click()
        expect(admin.get_by_role("button", name="Try again")).to_have_count(0)

    # The names in the files' names, pixels and metadata are nowhere: database, log, keys or files.
    assert not files_in(site.data_dir / "quarantine")
    for name, content in site.everything_kept():
        assert not re.search(rb"Rossi|ROSSI|ESEMPIA|Esempia", name.encode() + content), name
