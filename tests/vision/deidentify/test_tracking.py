"""Text is planted in compressed video, and its ink must lie under a mask in every frame."""

import cv2
import numpy as np
import pytest

from endostudio.vision.encoding import write_png
from endostudio.vision.pipeline import analyse
from tests.vision.screens import NAME, masked, stamp, tissue, write_video


def analysed(folder, count, draw):
    """`draw(picture, index)` returns where it wrote, if it did. Fails if any of that shows."""
    pictures = [tissue(index=index) for index in range(count)]
    inks = [draw(picture, index) for index, picture in enumerate(pictures)]
    analysis = analyse(write_video(folder / "clip.mp4", pictures))
    showing = [
        at for at, ink in enumerate(inks) if ink and not masked(analysis, at)[ink.slices].all()
    ]
    assert any(inks)
    assert showing == []
    return analysis


STYLES = {
    "plain": {},
    "small": {"height": 10},
    "large": {"height": 40, "at": (20, 100)},
    "huge": {"text": "J. LI", "height": 90, "at": (100, 60)},
    "bitmap": {"font": "bitmap"},
    "green": {"font": "opencv", "colour": (0, 220, 0)},
    "dark": {"colour": (0, 0, 0), "at": (20, 20)},
    "faint": {"opacity": 0.3, "height": 20},
    "small and faint": {"opacity": 0.35, "height": 10},
    "with an initial apart": {"text": "I   ROSSI   M"},
    "in a corner": {"at": (0, 252)},
}


@pytest.mark.parametrize("style", STYLES)
def test_a_name_shown_for_half_a_second_is_masked_then_and_only_then(tmp_path, style):
    options = {"text": NAME, "at": (150, 180)} | STYLES[style]
    analysis = analysed(
        tmp_path, 32, lambda picture, at: 9 <= at < 21 and stamp(picture, **options)
    )
    assert not masked(analysis, 0).any()
    assert not masked(analysis, 31).any()
    (shown,) = analysis.text_frames()
    assert 9 <= shown < 21


def test_a_name_in_a_single_frame_is_masked(tmp_path):
    analysed(tmp_path, 12, lambda picture, at: at == 7 and stamp(picture, NAME, (40, 60)))


def test_a_counter_that_changes_and_grows_is_masked(tmp_path):
    analysed(
        tmp_path,
        30,
        lambda picture, at: stamp(picture, f"10:21:{at:02} {3**at % 10 ** (at // 4)}", (40, 60)),
    )


def test_a_name_that_moves_is_masked(tmp_path):
    analysed(tmp_path, 25, lambda picture, at: stamp(picture, NAME, (10 + 11 * at, 30 + 7 * at)))


def test_a_name_that_fades_in_and_out_is_masked(tmp_path):
    def draw(picture, at):
        opacity = 1 - abs(at - 30) / 25
        return opacity > 0 and stamp(picture, NAME, (150, 180), opacity=opacity)

    analysed(tmp_path, 60, draw)


def test_a_name_stays_masked_while_glare_hides_it(tmp_path):
    def draw(picture, at):
        if 8 <= at < 26:
            picture[150:220, 100:400] = 252
        return stamp(picture, NAME, (150, 180))

    analysed(tmp_path, 32, draw)


def test_upright_text_is_masked_in_a_still(tmp_path):
    picture = tissue((270, 480))
    ink = stamp(picture, NAME, (40, 200), 20)
    write_png(tmp_path / "still.png", np.rot90(picture).copy())
    assert np.rot90(masked(analyse(tmp_path / "still.png"), 0), -1)[ink.slices].all()


def stamp_slanted(picture, angle):
    """Through the middle of the picture. Returns the pixels that it inked."""
    page = np.zeros_like(picture)
    x, y = picture.shape[1] // 2, picture.shape[0] // 2
    stamp(page, NAME, (x - 70, y - 10))
    ink = cv2.warpAffine(page, cv2.getRotationMatrix2D((x, y), angle, 1), (2 * x, 2 * y)) / 255
    picture[:] = picture + (255 - picture) * ink
    return ink[..., 0] > 0


@pytest.mark.parametrize("angle", [8, 30, 45, 90, 125, 180, 290])
def test_slanted_text_in_a_single_frame_is_masked_closely(tmp_path, angle):
    pictures = [tissue(index=index) for index in range(6)]
    ink = stamp_slanted(pictures[3], angle)
    analysis = analyse(write_video(tmp_path / "clip.mp4", pictures))
    assert masked(analysis, 3)[ink].all()
    assert masked(analysis, 3).mean() < 0.11
    assert analysis.text_frames() == [3]


def test_slanted_text_is_masked_in_a_still(tmp_path):
    picture = tissue()
    ink = stamp_slanted(picture, -40)
    write_png(tmp_path / "still.png", picture)
    assert masked(analyse(tmp_path / "still.png"), 0)[ink].all()


def test_a_name_that_runs_into_glare_is_masked_to_its_end(tmp_path):
    def draw(picture, at):
        picture[150:220, 250:400] = 252
        return at == 2 and stamp(picture, NAME, (150, 180))

    analysed(tmp_path, 4, draw)


@pytest.mark.parametrize("gap", [12, -40], ids=["beside", "over"])
def test_highlights_by_a_name_are_not_masked_once_it_has_gone(tmp_path, gap):
    """Nothing moves, so the place looks much the same with the name and without it."""
    rng, wet = np.random.default_rng(1), tissue()
    name = stamp(wet.copy(), NAME, (100, 180))
    for x, y in rng.normal((name.right + gap + 18, 190), (9, 7), (14, 2)).astype(int).tolist():
        cv2.ellipse(wet, (x, y), (4, 1 + x % 2), y * 37, 0, 360, (255,) * 3, -1, cv2.LINE_AA)
    pictures = [wet.copy() for _ in range(9)]
    stamp(pictures[4], NAME, (100, 180))
    analysis = analyse(write_video(tmp_path / "clip.mp4", pictures))
    assert masked(analysis, 4)[name.slices].all()
    assert [at for at in range(9) if masked(analysis, at).any()] == [3, 4, 5]
    if gap > 0:
        assert not masked(analysis, 4)[:, name.right + gap + 18 :].any()


def test_highlights_and_vessels_are_not_text(tmp_path):
    rng = np.random.default_rng(0)
    glints = rng.normal((240, 135), (110, 60), (60, 2)).astype(int)
    pictures = [tissue(index=index) for index in range(30)]
    for index, picture in enumerate(pictures):
        for number, (x, y) in enumerate(glints.tolist()):
            axes = 1 + number % 5, 1 + number % 2
            cv2.ellipse(
                picture, (x + index, y), axes, number * 23, 0, 360, (255,) * 3, -1, cv2.LINE_AA
            )
    analysis = analyse(write_video(tmp_path / "clip.mp4", pictures))
    assert np.mean([masked(analysis, index).mean() for index in range(30)]) < 0.01
