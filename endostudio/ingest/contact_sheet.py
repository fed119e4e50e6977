"""Which frames the privacy check shows besides the selected ones, since the whole video is kept."""

from typing import TypeVar

import numpy as np

from endostudio.vision.pipeline import Analysis, Span

Item = TypeVar("Item")

SAMPLES = 36
TEXT_FRAMES = 24


def frames_within(analysis: Analysis, span: Span) -> list[int]:
    """Some spread over that time, and some where text was masked. None is outside the patient."""
    first, last = span
    inside = (first + np.flatnonzero(~analysis.outside[first : last + 1])).tolist()
    seconds = int(analysis.times_s[last] - analysis.times_s[first])
    with_text = [index for index in analysis.text_frames() if first <= index <= last]
    return [*evenly(inside, min(SAMPLES, seconds + 2)), *evenly(with_text, TEXT_FRAMES)]


def evenly(items: list[Item], most: int) -> list[Item]:
    positions = np.linspace(0, len(items) - 1, min(most, len(items)))
    return [items[round(position)] for position in positions]
