"""The frames of a compressed video stream."""

from collections.abc import Generator, Sequence
from pathlib import Path

import av

from endostudio.vision.decoding.clock import Clock
from endostudio.vision.decoding.containers import open_container
from endostudio.vision.decoding.damage import Damage
from endostudio.vision.decoding.deinterlacing import deinterlaced
from endostudio.vision.decoding.frames import VideoFrame, square_size
from endostudio.vision.decoding.limits import Limits
from endostudio.vision.decoding.spans import Span


class StreamSource:
    def __init__(self, path: Path, limits: Limits, spans: Sequence[Span] | None = None) -> None:
        self._path, self._spans = path, spans
        with open_container(path, spans) as (container, stream):
            limits.check_size(stream.width, stream.height)
            self._step_s = 1 / float(stream.guessed_rate or 25)
            self.duration_s = (container.duration or 0) / av.time_base or None
            self.expected_frames = stream.frames or (
                round(self.duration_s / self._step_s) if self.duration_s else None
            )

    def frames(self, damage: Damage) -> Generator[VideoFrame, None, None]:
        with open_container(self._path, self._spans) as (container, stream):
            stream.thread_type = "AUTO"
            clock = Clock(self._step_s)
            for index, picture in enumerate(deinterlaced(container.decode(stream))):
                size = square_size(picture.width, picture.height, stream.sample_aspect_ratio)
                yield VideoFrame(index, clock.tell(picture.time), *size, picture)
