"""Places are in pixels, and (0, 0) is the top-left corner of the top-left pixel."""

import numpy as np
from numpy.typing import NDArray

Outline = list[tuple[float, float]]
"""The vertices (x, y) of a polygon. The first is not repeated at the end."""

Points = NDArray[np.float64]
"""An array of shape (count, 2)."""


def as_outline(points: Points) -> Outline:
    return [(x, y) for x, y in points.tolist()]
