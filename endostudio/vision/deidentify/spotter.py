"""A tiny network that says where a picture looks like text, cheap enough for every frame."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from endostudio.vision.deidentify.geometry import Rect
from endostudio.vision.deidentify.runtime import session
from endostudio.vision.types import Rgb

MODEL = Path(__file__).parents[1] / "models" / "text" / "spotter.onnx"
CELL = 8
SUSPECT = 0.2
"""The score from which a cell is looked into."""
_FAR = 4
"""The network knows letters up to 45 pixels high, so it looks again from this much farther."""


@dataclass(frozen=True)
class Suspicion:
    """For each square cell of a picture, how much it looks like text, from 0 to 1."""

    scores: NDArray[np.float32]
    cell: int

    def cells(self, rect: Rect) -> tuple[slice, slice]:
        """Those whose centres lie in `rect`."""
        return Rect(*((side + self.cell // 2) // self.cell for side in rect)).slices

    def suits(self, line: Rect) -> bool:
        """Whether these cells are fine enough to tell that line from its neighbours."""
        return self.cell == CELL or line.height > self.cell

    def share(self, rect: Rect) -> float:
        """How much of `rect` looks like text."""
        cells = self.scores[self.cells(rect)]
        return np.count_nonzero(cells > SUSPECT) / max(cells.size, 1)


class Spotter:
    def __init__(self) -> None:
        self._network = session(MODEL, one_size=True)

    def look(self, picture: Rgb) -> tuple[Suspicion, Suspicion]:
        """For ordinary and for large text."""
        height, width = picture.shape[:2]
        far = picture[:1, :1]
        if min(height, width) >= _FAR:
            whole = picture[: height - height % _FAR, : width - width % _FAR]
            half = cv2.resize(whole, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)
            far = np.asarray(cv2.resize(half, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA))
        return Suspicion(self._scores(picture), CELL), Suspicion(self._scores(far), CELL * _FAR)

    def _scores(self, picture: Rgb) -> NDArray[np.float32]:
        height, width = picture.shape[:2]
        padded = cv2.copyMakeBorder(
            picture, 0, -height % CELL, 0, -width % CELL, cv2.BORDER_REPLICATE
        )
        planes = np.array([cv2.split(padded)], np.float32)
        return self._network.run(None, {"rgb": planes})[0][0, 0]
