"""A convex shape, told by how far it reaches in each direction.

Circles, octagons and rectangles, whole or cut by the screen's edge, are all such shapes. In this
form, comparing or joining two of them is arithmetic on one short array.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from endostudio.vision.deidentify.geometry import Rect, Size, View

Reach = NDArray[np.float64]
"""In source pixels, for each of `DIRECTIONS`: the largest dot product with a point of the shape."""

_ANGLES = np.radians(np.arange(0, 360, 2))
DIRECTIONS = np.column_stack([np.cos(_ANGLES), np.sin(_ANGLES)])
_SIDES = [0, 45, 90, 135]  # The directions right, down, left and up.


def reach_of(points: NDArray) -> Reach:
    return (DIRECTIONS @ points.T).max(axis=1)


def reach_of_screen(screen: Size) -> Reach:
    return np.maximum(DIRECTIONS, 0) @ screen


@dataclass(frozen=True, eq=False)
class Outline:
    screen: Size
    reach: Reach
    sharp: NDArray[np.bool_]
    """Where it ends in a step, as a border does. Elsewhere it fades, as dark tissue does."""
    surrounded: bool = False
    """Whether flat paint runs along most of the screen's edge, so that there must be a border."""

    @classmethod
    def whole(cls, screen: Size) -> Self:
        return cls.sharp_all_round(screen, reach_of_screen(screen))

    @classmethod
    def sharp_all_round(cls, screen: Size, reach: Reach) -> Self:
        return cls(screen, reach, np.ones(len(DIRECTIONS), bool))

    @property
    def tolerance(self) -> float:
        return max(0.01 * min(self.screen), 2.0)

    @property
    def at_edge(self) -> NDArray[np.bool_]:
        return self.reach >= reach_of_screen(self.screen) - self.tolerance

    @property
    def is_regular(self) -> bool:
        """Round or symmetric, with a sharp border: a shape that lit tissue does not take."""
        return bool(self.sharp.mean() > 0.8) and (self.is_symmetric or self._circle is not None)

    @property
    def is_symmetric(self) -> bool:
        opposite = np.roll(self.reach, len(DIRECTIONS) // 2)
        lopsided = (self.reach - opposite) / 2 - DIRECTIONS @ self._centre
        return bool(np.abs(lopsided).max() < self.tolerance)

    def contains(self, other: "Outline") -> bool:
        return bool((other.reach <= self.reach + self.tolerance).all())

    def contradicts(self, other: "Outline") -> bool:
        """Whether, on most sides, one of the two is lit beyond the other's border."""
        beyond = other.reach - self.reach
        apart = np.abs(beyond) > 1.5 * self.tolerance
        crossed = apart & np.where(beyond > 0, self.sharp, other.sharp)
        return bool(crossed.mean() > 0.5)

    def view(self) -> View:
        border = ~self.at_edge
        if not border.any() or not (self.surrounded or self.sharp[border].mean() > 0.3):
            return View.whole(self.screen)  # Only darkness, and no border.
        reach = self.reach
        if self._circle is not None and not self.sharp[_SIDES].all():
            # A side fades away: the rest of the circle says where the border is.
            reach = np.maximum(reach, self._circle)
            reach[_SIDES] = np.where(self.sharp, self.reach, reach)[_SIDES]
        corners = self._corners(np.minimum(reach, reach_of_screen(self.screen)))
        sides = np.rint([*corners.min(axis=0), *corners.max(axis=0)])
        outline = tuple((x, y) for x, y in np.rint(corners).astype(int).tolist())
        return View(self.screen, self._snapped(sides), tuple(dict.fromkeys(outline)))

    def _snapped(self, sides: NDArray) -> Rect:
        """Leaves a picture that has been cropped before as it is, even with a mask on one side."""
        screen = Rect(0, 0, *self.screen)
        near = np.abs(sides - screen) <= self.tolerance
        crop = Rect(*np.where(near, screen, sides).astype(int).tolist())
        return screen if near.sum() >= 3 and crop.area > 0.85 * screen.area else crop

    @cached_property
    def _centre(self) -> NDArray:
        return 2 * self.reach @ DIRECTIONS / len(DIRECTIONS)

    @cached_property
    def _circle(self) -> Reach | None:
        """The circle that a third or more of the border lies on, and that holds the rest."""
        terms = np.column_stack([DIRECTIONS, np.ones(len(DIRECTIONS))])
        starts = np.arange(0, len(DIRECTIONS), 3)[:, None]
        spreads = [(0, 25, 50), (0, 12, 96), (0, 60, 120)]
        triples = np.concatenate([starts + spread for spread in spreads]) % len(DIRECTIONS)
        circles = np.linalg.solve(terms[triples], self.reach[triples, None])[..., 0]
        beyond = self.reach - circles @ terms.T
        on_it = (np.abs(beyond) < self.tolerance / 3) & self.sharp
        possible = (beyond.max(axis=1) < self.tolerance) & (circles[:, 2] < max(self.screen))
        shares = on_it.mean(axis=1) * possible
        if shares.max() < 1 / 3:
            return None
        used = on_it[shares.argmax()]
        return terms @ np.linalg.lstsq(terms[used], self.reach[used])[0]

    def _corners(self, reach: Reach) -> NDArray:
        """The polygon inside all of the limits. Those that bind form the hull of their duals."""
        duals = DIRECTIONS / np.maximum(reach - DIRECTIONS @ self._centre, 1)[:, None]
        binding = cv2.convexHull((duals * max(self.screen)).astype("f"), returnPoints=False)
        limits = duals[binding.ravel()]
        pairs = np.stack([limits, np.roll(limits, -1, axis=0)], axis=1)
        return self._centre + np.linalg.solve(pairs, np.ones((len(pairs), 2, 1)))[..., 0]
