"""The pixels that a region covers, cropped so that a small one costs little."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from numpy.typing import NDArray

from endostudio.vision.shapes import Point, Size, runs_of
from endostudio.vision.types import Mask

# An eraser leaves crumbs beside a lesion, and so does the majority where outlines cross.
CRUMB_PIXELS = 16


@dataclass(frozen=True, eq=False)
class Footprint:
    left: int
    top: int
    pixels: Mask

    @classmethod
    def of(cls, mask: Mask, left: int = 0, top: int = 0) -> "Footprint":
        """`left` and `top` say where the mask lies on the frame."""
        rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
        if not rows.size:
            return cls(left, top, np.zeros((0, 0), bool))
        cropped = mask[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]
        return cls(left + int(columns[0]), top + int(rows[0]), cropped.copy())

    @property
    def right(self) -> int:
        return self.left + self.pixels.shape[1]

    @property
    def bottom(self) -> int:
        return self.top + self.pixels.shape[0]

    @property
    def corners(self) -> tuple[Point, Point]:
        return (self.left, self.top), (self.right, self.bottom)

    @cached_property
    def area(self) -> int:
        return int(np.count_nonzero(self.pixels))

    def overlap(self, other: "Footprint") -> int:
        left, top = max(self.left, other.left), max(self.top, other.top)
        right, bottom = min(self.right, other.right), min(self.bottom, other.bottom)
        if left >= right or top >= bottom:
            return 0
        ours, theirs = (
            one.pixels[top - one.top : bottom - one.top, left - one.left : right - one.left]
            for one in (self, other)
        )
        return int(np.count_nonzero(ours & theirs))

    def without(self, other: "Footprint") -> "Footprint":
        # Ours counts twice, so only what the other covers too reaches three.
        votes, left, top = _votes([self, self, other])
        return Footprint.of(votes == 2, left, top)

    def dice(self, other: "Footprint") -> float:
        return 2 * self.overlap(other) / max(self.area + other.area, 1)

    def parts(self) -> list["Footprint"]:
        """Its connected parts, without the crumbs."""
        if not self.area:
            return []
        _, numbered, stats, _ = cv2.connectedComponentsWithStats(self.pixels.astype(np.uint8))
        smallest = min(CRUMB_PIXELS, stats[1:, cv2.CC_STAT_AREA].max())
        return [
            Footprint(self.left + x, self.top + y, numbered[y : y + height, x : x + width] == part)
            for part, (x, y, width, height, area) in enumerate(stats.tolist())
            if part and area >= smallest
        ]

    def runs(self, size: Size) -> tuple[int, ...]:
        whole = np.zeros(size[::-1], bool, order="F")
        whole[self.top : self.bottom, self.left : self.right] = self.pixels
        return runs_of(whole)


def covered(footprints: Sequence[Footprint], times: int = 1) -> Footprint:
    """The pixels that at least so many of them cover."""
    votes, left, top = _votes(footprints)
    return Footprint.of(votes >= times, left, top)


def _votes(footprints: Sequence[Footprint]) -> tuple[NDArray[np.uint16], int, int]:
    """How many cover each pixel of the window around them all, and its left and top."""
    left, top = min(one.left for one in footprints), min(one.top for one in footprints)
    right, bottom = max(one.right for one in footprints), max(one.bottom for one in footprints)
    votes = np.zeros((bottom - top, right - left), np.uint16)
    for one in footprints:
        votes[one.top - top : one.bottom - top, one.left - left : one.right - left] += one.pixels
    return votes, left, top
