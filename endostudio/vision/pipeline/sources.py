"""Fetches the pictures that are to be rendered."""

from collections.abc import Callable, Generator, Sequence
from pathlib import Path

from endostudio.vision.decoding import Limits, Video, read_stills
from endostudio.vision.pipeline.analysis import Analysis
from endostudio.vision.types import Rgb

Pictures = Generator[tuple[int, Rgb], None, None]


def pictures(
    source: Path,
    analysis: Analysis,
    indices: Sequence[int],
    from_cleaned: bool,
    limits: Limits,
    report: Callable[[float], None],
) -> Pictures:
    """Each of `indices`, which are in order, with its picture as it is in the file."""
    if not indices:
        return
    wanted = set(indices)
    if analysis.is_video:
        with Video(source, limits) as video:
            for frame in video.frames():
                report(frame.index / (indices[-1] + 1))
                if frame.index in wanted:
                    yield frame.index, frame.rgb()
                if frame.index == indices[-1]:
                    return
    else:
        # A cleaned PNG holds one page of its original.
        for index, still in enumerate(
            read_stills(source, limits), indices[0] if from_cleaned else 0
        ):
            report(index / analysis.frame_count)
            if index in wanted:
                yield index, still
