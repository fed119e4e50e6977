"""Recognises a piece of overlay in other frames, whatever tissue passes behind it."""

import cv2
import numpy as np
from numpy.typing import NDArray

from endostudio.vision.deidentify.geometry import Rect
from endostudio.vision.deidentify.screen import Screen


class Imprint:
    """The strokes in one place of the screen."""

    def __init__(self, screen: Screen, rect: Rect) -> None:
        self.rect = rect.within(screen.bounds)
        self._size = screen.size
        self._strokes = self._strokes_on(screen)

    def likeness(self, screen: Screen) -> float:
        """A correlation: near 1 if the same strokes are there, even faintly, and near 0 if not."""
        if screen.size != self._size:
            return 0.0
        return float((self._strokes * self._strokes_on(screen)).sum())

    def _strokes_on(self, screen: Screen) -> NDArray[np.float32]:
        patch = screen.rgb[self.rect.slices].astype(np.float32)
        side = max(min(patch.shape[:2]) // 4, 3) | 1
        # The view's border may run through the place, and stays when the text has gone. So no
        # edge counts for much, and one that runs straight across or down counts for nothing.
        strokes = np.clip(patch - cv2.blur(patch, (side, 1)), -24, 24)
        strokes -= strokes.mean(axis=0)
        # The added level keeps the last traces of noise on flat black from counting as strokes.
        return strokes / np.float32(cv2.norm(strokes) + 0.3 * strokes.size**0.5)
