"""A classifier's answers all over a frame, from overlapping patches."""

from itertools import product

import numpy as np

from endostudio.vision.errors import BadInput
from endostudio.vision.serving.classes import Classifier
from endostudio.vision.serving.graph import Floats
from endostudio.vision.tissue.patches import MOST_BLACK, shows_tissue, square_at, view_of
from endostudio.vision.types import Progress, Rgb

CELLS_A_SIDE = 3
MOST_PATCHES = 250


def heat_map(model: Classifier, image: Rgb, side: int, progress: Progress) -> Floats:
    """By row, column and label: the mean over the patches that cover a cell, or NaN if none does.

    The cells divide the frame evenly.
    """
    size = image.shape[1], image.shape[0]
    side = min(side, *size)
    for span in range(CELLS_A_SIDE, 0, -1):
        columns, rows = (round(extent * span / side) for extent in size)
        corners = list(product(range(rows - span + 1), range(columns - span + 1)))
        if len(corners) <= MOST_PATCHES:
            break
    else:
        raise BadInput(f"Patches of {side} pixels are too small to map a frame of this size.")
    sums = np.zeros((rows, columns, len(model.card.labels)), np.float32)
    counts = np.zeros((rows, columns, 1), np.float32)
    view = view_of(image)
    for done, (row, column) in enumerate(corners):
        progress("Drawing the heat map", done / len(corners))
        centre = (column + span / 2) * size[0] / columns, (row + span / 2) * size[1] / rows
        place = square_at(centre, side, size).slices
        if view[place].mean() >= 1 - MOST_BLACK and shows_tissue(patch := image[place]):
            sums[row : row + span, column : column + span] += model.probabilities(patch)
            counts[row : row + span, column : column + span] += 1
    if not counts.any():
        raise BadInput(f"No patch of {side} pixels fits within the lit part of this frame.")
    return np.divide(sums, counts, out=np.full_like(sums, np.nan), where=counts > 0)
