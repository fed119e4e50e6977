"""The colour statistics that tell narrow-band imaging (NBI) from white light.

An NBI processor shows two wavelengths on three channels: 540 nm as red, and 415 nm as both green
and blue. So green and blue move together, and colours lie on a line from brown to cyan. Under
white light, with or without dye, the three channels move apart.
"""

import cv2
import numpy as np
from numpy.typing import NDArray

from endostudio.vision.types import Rgb

_SIDE = 48
_DARKEST, _BRIGHTEST = 28, 250
_LEAST_LIT_SHARE = 0.1
_LEAST_CHROMA = 5
_QUANTILES = np.array([0.03, 0.2, 0.5, 0.8, 0.97])


def colour_features(view: Rgb) -> NDArray[np.float32] | None:
    """None for a view that is too dark, too burnt out or too grey to have a colour."""
    sampled = cv2.resize(view, (4 * _SIDE, 4 * _SIDE), interpolation=cv2.INTER_NEAREST)
    small = cv2.resize(sampled, (_SIDE, _SIDE), interpolation=cv2.INTER_AREA)
    channels = np.ascontiguousarray(small.transpose(2, 0, 1), np.float32)
    value = channels.max(axis=0)
    # Shadows have the tint of the processor's black, not of its light.
    darkest = max(_DARKEST, 0.3 * np.sort(value, axis=None)[-value.size // 10])
    # Eroding drops the pixels that are part tissue, part mask or highlight.
    exposed = ((value > darkest) & (value < _BRIGHTEST)).view(np.uint8)
    lit = cv2.erode(exposed, np.ones((3, 3), np.uint8)) > 0
    if lit.mean() < _LEAST_LIT_SHARE:
        return None
    if np.mean((value - channels.min(axis=0))[lit] > _LEAST_CHROMA) < 0.2:
        return None

    red, green, blue = np.log(channels + 8)
    axes = np.stack([red - green, blue - green, green])
    pixels = axes[:, lit]
    redness, blueness = pixels[:2]
    ratios = np.sort([redness, blueness, blueness + redness / 2, blueness - redness / 2])
    histogram = ratios[:, (_QUANTILES * (len(redness) - 1)).astype(int)]
    # Steps between neighbours show what vessels absorb, whatever the white balance.
    steps = (axes[:, 1:, 1:] - axes[:, :-1, :-1])[:, lit[1:, 1:]]
    spread = pixels - pixels.mean(axis=1, keepdims=True)
    return np.concatenate(
        [np.arcsinh(5 * histogram.ravel()), _coupling(spread), _coupling(steps)], dtype=np.float32
    )


def _coupling(changes: NDArray) -> NDArray:
    """How far the two colour ratios move, and how they follow each other and the brightness."""
    covariance = changes @ changes.T / changes.shape[1]
    variance = covariance.diagonal() + 5e-5  # About the noise of 8-bit video.
    slopes = covariance[[0, 0, 1], [1, 2, 2]] / variance[[0, 2, 2]]
    correlations = slopes * np.sqrt(variance[[0, 2, 2]] / variance[[1, 0, 1]])
    sizes = np.log([variance[1] / variance[0], variance[0] / variance[2]])
    return np.concatenate([np.arcsinh(2 * slopes), correlations, sizes])
