"""Brings samples of any depth to 8-bit RGB."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from endostudio.vision.types import Rgb


def to_8_bit(samples: NDArray[Any], bits: int | None = None) -> NDArray[np.uint8]:
    """Scales the whole range of `bits` (by default, of the array's type) to 0-255."""
    if samples.dtype.kind == "f":
        # Floats have no range of their own: 0-1 is the convention, widened to what is there.
        samples = np.nan_to_num(samples, posinf=0, neginf=0)
        low, high = min(float(samples.min()), 0), max(float(samples.max()), 1)
    else:
        bits = bits or (1 if samples.dtype.kind == "b" else 8 * samples.itemsize)
        if samples.dtype == np.uint8 and bits == 8:
            return samples
        low = -(2 ** (bits - 1)) if samples.dtype.kind == "i" else 0
        high = low + 2**bits - 1
    scaled = (samples.astype(np.float32) - low) * (255 / (high - low))
    return scaled.round().clip(0, 255).astype(np.uint8)


def as_rgb(image: NDArray[np.uint8]) -> Rgb:
    """Repeats a grey picture's one channel."""
    return np.dstack([image] * 3) if image.ndim == 2 else np.ascontiguousarray(image)


def over_black(image: Rgb, alpha: NDArray[np.uint8]) -> Rgb:
    """What is transparent turns black, so that nothing hidden under it comes to light."""
    return ((image * alpha[..., None].astype(np.uint16) + 127) // 255).astype(np.uint8)
