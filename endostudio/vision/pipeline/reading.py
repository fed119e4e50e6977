"""Opens a file for analysis."""

from pathlib import Path

from endostudio.vision.decoding import Limits, Video, is_video, read_stills
from endostudio.vision.decoding.limits import DEFAULT_LIMITS
from endostudio.vision.deidentify.geometry import Box
from endostudio.vision.pipeline.analysis import Analysis
from endostudio.vision.pipeline.options import BadgeReader, unreported
from endostudio.vision.types import Progress

_STAGE = "Finding text and good frames"


def analyse(
    source: Path,
    *,
    limits: Limits = DEFAULT_LIMITS,
    badge_reader: BadgeReader = "rapidocr",
    masks: tuple[Box, ...] = (),
    frame_filter: Path | None = None,
    microscopy: bool = False,
    progress: Progress = unreported,
) -> Analysis:
    """Reads a video or a file of stills once.

    What lies under `masks` does not count toward a frame's quality or modality. They are not
    stored: give them to `render` as well. `frame_filter` is the folder of a trained model that
    gives the quality classes. With `microscopy`, the view is a fibre probe's circle, and neither
    quality nor modality is judged.
    """
    progress(_STAGE, 0)
    moving = is_video(source)
    # Imported late, as it loads the networks' runtime, which the web process has no use for.
    from endostudio.vision.pipeline import stages

    method = stages.MICROSCOPY if microscopy else stages.endoscopy(badge_reader, frame_filter)
    if not moving:
        stills = read_stills(source, limits)
        return stages.analyse_stills(stills, method, masks, lambda: progress(_STAGE, 0.5))
    with Video(source, limits) as video:

        def report(index: int) -> None:
            progress(_STAGE, min(index / (video.expected_frames or index + 1000), 1))

        return stages.analyse_video(video, method, masks, report)
