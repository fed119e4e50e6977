"""A microscope's still at its full depth. A dim 16-bit image has almost nothing left in 8 bits."""

from contextlib import suppress
from pathlib import Path

import imagecodecs
import numpy as np
import tifffile
from numpy.typing import NDArray

from endostudio.vision.decoding.pixels import to_8_bit
from endostudio.vision.decoding.sniffing import Kind, sniff
from endostudio.vision.types import Rgb


def intensities_of(path: Path, still: Rgb) -> NDArray[np.float32]:
    """The brightest channel, from 0 to 255. `still` is what `read_stills` made of the file."""
    grey = still.max(axis=2)
    # Whatever is not a deep PNG or TIFF keeps the 8 bits that it has.
    with suppress(Exception):
        if sniff(path) == Kind.TIFF:
            samples = tifffile.imread(path, key=0)
        else:
            samples = imagecodecs.png_decode(path.read_bytes())
        if samples.ndim == 3 and samples.shape[:2] != grey.shape:
            samples = np.moveaxis(samples, 0, 2)
        channels = np.atleast_3d(samples)
        deep = channels[..., : 3 if channels.shape[2] > 2 else 1].max(axis=2)
        # It differs where the file asks to be turned, inverted or looked up in a palette.
        is_same = deep.shape == grey.shape and np.allclose(to_8_bit(deep), grey, atol=1)
        if deep.itemsize > 1 and is_same:
            values = np.nan_to_num(deep.astype(np.float32), posinf=0, neginf=0)
            return (values - values.min()) * (255 / (np.ptp(values) or 1))
    return grey.astype(np.float32)
