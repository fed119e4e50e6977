"""Splits a mask image into its classes, whether it is binary, grey, palette, colour or noisy."""

from collections.abc import Collection, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from endostudio.vision.decoding.annotated import StoredMask
from endostudio.vision.errors import BadInput
from endostudio.vision.types import Mask

BLACK, WHITE = 0x000000, 0xFFFFFF
_GREY_STEP = 0x010101
_MOST_CLEAN_VALUES = 40
_NEAR_WHITE = 240
# After JPEG, nearly all of a mask's pixels are still this close to their own colour.
_NOISE = 48


class Paint(NamedTuple):
    """What marks a class: a number, a colour as 0xRRGGBB, or in a palette both."""

    value: int | None
    colour: int | None


def layers_of(
    mask: StoredMask, known_colours: Collection[int] = (), instances: bool = False
) -> Iterator[tuple[Paint, Mask]]:
    """Each paint but the background, with its pixels."""
    if mask.palette is not None:
        yield from _palette_layers(mask.pixels, _packed(mask.palette))
        return
    pixels = mask.pixels
    if pixels.ndim == 3 and (pixels == pixels[..., :1]).all():
        pixels = pixels[..., 0]
    codes = pixels if pixels.ndim == 2 else _packed(pixels)
    used = np.unique(codes)
    is_grey = pixels.ndim == 2
    if pixels.dtype == np.uint8 and (mask.is_lossy or (not instances and _is_noisy(used, is_grey))):
        codes, is_grey = _cleaned(pixels, known_colours), False
        used = np.unique(codes)
    on_white = not is_grey and BLACK not in used and len(used) > 1
    for code in used.tolist():
        if code != (WHITE if on_white else BLACK):
            yield Paint(code, None) if is_grey else _paint_of_colour(code), codes == code


def _palette_layers(indices: NDArray, palette: NDArray) -> Iterator[tuple[Paint, Mask]]:
    used = np.unique(indices).tolist()
    colours = palette[used].tolist()
    # Programs that shrink PNGs reorder the palette, so black is the background wherever it is.
    background = used[colours.index(BLACK)] if colours.count(BLACK) == 1 and palette[0] else 0
    for index, colour in zip(used, colours, strict=True):
        if index != background:
            is_binary = colour == WHITE and set(colours) <= {BLACK, WHITE}
            yield Paint(255, None) if is_binary else Paint(index, colour or None), indices == index


def _paint_of_colour(colour: int) -> Paint:
    return Paint(None, colour) if colour % _GREY_STEP else Paint(colour // _GREY_STEP, colour)


def _is_noisy(used: NDArray, is_grey: bool) -> bool:
    """Once a JPEG, or resized with smoothing."""
    whites = len(used[used >= _NEAR_WHITE]) if is_grey else 0
    return len(used) > _MOST_CLEAN_VALUES or whites > 1


def _cleaned(pixels: NDArray, known_colours: Collection[int]) -> NDArray[np.int64]:
    """Each pixel as the nearest of the colours that were painted."""
    rgb = np.broadcast_to(np.atleast_3d(pixels), (*pixels.shape[:2], 3))
    if 0 < rgb.max() < _NOISE:
        raise BadInput("A mask's class numbers were blurred by JPEG or by resizing.")
    colours = np.array(sorted({BLACK, *(known_colours or _flat_colours(rgb))}))
    nearest = np.zeros(rgb.shape[:2], np.int64)
    least = np.full(rgb.shape[:2], np.inf, np.float32)
    for colour in colours.tolist():
        channels = np.array(list(colour.to_bytes(3)), np.float32)
        distance = np.linalg.norm(rgb - channels, axis=2)
        nearest[distance < least] = colour
        least = np.minimum(least, distance)
    if len(colours) > _MOST_CLEAN_VALUES or np.mean(least > _NOISE * 3**0.5) > 0.2:
        raise BadInput("A mask has too many colours: it looks like a photograph.")
    return nearest


def _flat_colours(rgb: NDArray) -> set[int]:
    """Noise and smoothing stay near edges, so the true colours are those that fill a patch."""
    levels = np.minimum((rgb.astype(np.int32) + 32) // 64 * 64, 255).astype(np.uint8)
    patch = np.ones((5, 5), np.uint8)
    exact = np.ascontiguousarray(rgb)
    flat = (cv2.morphologyEx(exact, cv2.MORPH_GRADIENT, patch) <= 4).all(axis=2)
    if (rgb.max(axis=2)[flat] >= _NOISE).sum() == 0:
        # A lesion too small to hold a flat patch.
        return {int(_packed(levels).flat[rgb.sum(axis=2).argmax()])}
    colours = set(np.unique(_packed(levels)[flat]).tolist())
    if np.mean(cv2.dilate(np.asarray(flat, np.uint8), np.ones((25, 25), np.uint8))) < 0.5:
        raise BadInput("A mask has too many colours: it looks like a photograph.")
    return colours


def _packed(rgb: NDArray) -> NDArray[np.int64]:
    red, green, blue = np.moveaxis(rgb.astype(np.int64), -1, 0)
    return red << 16 | green << 8 | blue
