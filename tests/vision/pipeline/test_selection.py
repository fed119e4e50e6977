from dataclasses import replace

import numpy as np

from endostudio.vision.deidentify.geometry import View
from endostudio.vision.pipeline import Analysis, Selection, choose, why_none


def recording(qualities, modalities=None, scenes=None, sharpness=None):
    """One letter a frame, and one frame a second."""
    count = len(qualities)
    return Analysis(
        is_video=True,
        damage="",
        times_s=np.arange(count, dtype=float),
        modality=np.uint8(["nw".index(letter) for letter in modalities or "w" * count]),
        quality=np.uint8(["ibsu".index(letter) for letter in qualities]),
        sharpness=np.float32(np.ones(count) if sharpness is None else sharpness),
        packed_embeddings=127 * np.eye(4, dtype=np.int8)[scenes or [0] * count],
        views=(View.whole((8, 8)),),
        view_ids=np.zeros(count, np.uint32),
        text=np.zeros((0, 6), np.int32),
    )


def test_every_counts_only_informative_frames_of_the_wanted_light():
    analysis = recording("ibiisiuiii", "wwwnnnnnnw")
    assert choose(analysis, Selection(every=2)) == [0, 3, 7, 9]
    assert choose(analysis, Selection("nbi", every=2)) == [3, 7]
    assert choose(analysis, Selection("wl", every=1)) == [0, 2, 9]


def test_cut_frames_are_never_chosen():
    assert choose(recording("iiiiii"), Selection(every=1), [(1, 2), (4.5, 99)]) == [0, 3, 4]


def test_best_takes_the_sharpest_of_each_scene():
    analysis = recording("iiiibi", scenes=[0, 0, 1, 1, 2, 3], sharpness=[7, 8, 6, 5, 9, 1])
    assert choose(analysis, Selection(mode="best", count=2)) == [1, 2]
    assert choose(analysis, Selection(mode="best", count=30)) == [1, 2, 5]


def test_best_finds_the_sharpest_in_four_hours():
    sharpness = np.ones(400_000)
    sharpness[[17, 123_456, 399_999]] = 2
    scenes = (np.arange(400_000) // 100_000).tolist()
    analysis = recording("i" * 400_000, scenes=scenes, sharpness=sharpness)
    assert choose(analysis, Selection(mode="best", count=3)) == [17, 123_456, 399_999]


def test_stills_are_all_kept():
    stills = replace(recording("ubi"), is_video=False)
    assert choose(stills, Selection("nbi"), [(0, 9)]) == [0, 1, 2]


def test_why_none_counts_each_frame_once():
    analysis, selection, cuts = recording("uuubbsiiii"), Selection("nbi"), [(0, 0)]
    assert choose(analysis, selection, cuts) == []
    assert choose(analysis, replace(selection, mode="best"), cuts) == []
    assert why_none(analysis, selection, cuts) == (
        "No frame was selected. Of 10 frames, 1 was cut, 2 were too dark, 2 were blurred, "
        "1 was specular (saliva, bubbles or glare), 4 were white light, not NBI."
    )
