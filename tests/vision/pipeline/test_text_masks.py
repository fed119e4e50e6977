from dataclasses import replace

import numpy as np

from endostudio.vision.deidentify.geometry import Rect
from endostudio.vision.pipeline.text_masks import MaskIndex
from tests.vision.pipeline.test_selection import recording

MOVING = [(2, 4, 0, 0, 4, 2), (5, 6, 2, 1, 6, 3)]
ELSEWHERE = (3, 9, 0, 6, 8, 8)
ANALYSIS = replace(recording("i" * 12), text=np.int32([ELSEWHERE, *MOVING]))


def test_the_index_gives_what_a_search_of_all_masks_does():
    random = np.random.default_rng(0)
    spans = np.sort(random.integers(0, 900, (40, 2)))
    text = np.hstack([spans, random.integers(0, 99, (40, 4))]).astype(np.int32)
    index = MaskIndex(text)
    for frame in range(1100):
        assert index.at(frame) == [Rect(*row[2:]) for row in text if row[0] <= frame <= row[1]]


def test_a_false_episode_goes_with_all_its_masks_and_no_other():
    episodes = [episode[:3] for episode in ANALYSIS.text_episodes()]
    assert episodes == [(2, 6, Rect(0, 0, 6, 3)), (3, 9, Rect(0, 6, 8, 8))]
    assert len(ANALYSIS.text_masks(5)) == 2
    assert ANALYSIS.without_text([0]).text.tolist() == [list(ELSEWHERE)]


def test_text_is_shown_on_frames_that_are_not_black():
    assert ANALYSIS.text_frames() == [4]
    assert ANALYSIS.with_outside([(0, 6)]).text_frames() == [8]
    assert ANALYSIS.with_outside([(0, 9)]).text_frames() == []
