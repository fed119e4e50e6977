"""What the frame filter measures on a view: a patch for the network, and plain statistics."""

from dataclasses import dataclass
from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import NDArray

from endostudio.vision.types import Mask, Rgb

Vector = NDArray[np.float32]

INPUT_SIDE = 256
"""Views are judged with their shorter side at this length, whatever size they came in."""

PATCH_SIDE = 192
_BLACK = 3  # Compression lifts painted black by a few levels.
_EVEN_BRIGHTNESS = 140
_MOST_GAIN = 4
_TILES = 6


@dataclass(frozen=True)
class Measures:
    patch: Rgb
    """The middle of the view, with black filled in and brightness evened out."""
    light: Vector
    focus: Vector
    glare: Vector
    sharpness: float


def measure(view: Rgb) -> Measures:
    patch = _middle(view)
    painted = _painted_black(patch)
    if painted.any():
        patch = _filled(patch, painted)
    value = _brightest_channel(patch)
    # Without this, a dim view in focus would have the weak edges of a blurred one.
    gain = min(_EVEN_BRIGHTNESS / max(cv2.mean(value)[0], 1), _MOST_GAIN)
    grey = cv2.cvtColor(patch, cv2.COLOR_RGB2GRAY).astype(np.float32) * gain
    tissue = _tissue_tiles(painted)
    focus, sharpness = _focus(grey, tissue)
    headroom = 255 / max(int(_ranked(value[::4, ::4], [0.97])[0]), 1)
    evened = np.asarray(cv2.convertScaleAbs(patch, alpha=min(gain, headroom)), np.uint8)
    return Measures(
        patch=evened,
        light=_light(patch, value, detail=sharpness / gain),
        focus=np.concatenate([focus, _fringes(evened, tissue)], dtype=np.float32),
        glare=_glare(patch),
        sharpness=sharpness,
    )


def _middle(view: Rgb) -> Rgb:
    """The middle three quarters each way, which a circle, an octagon and a rectangle all cover."""
    height, width = view.shape[:2]
    scale = INPUT_SIDE / min(height, width)
    if scale < 1:
        width, height = round(width * scale), round(height * scale)
        view = np.asarray(cv2.resize(view, (width, height), interpolation=cv2.INTER_AREA))
    # A long view loses its ends: squeezing all of it in would look like motion blur.
    longest = round(0.9 * min(height, width))
    top, left = (max(side // 8, (side - longest) // 2) for side in (height, width))
    middle = view[top : height - top, left : width - left]
    return np.asarray(cv2.resize(middle, (PATCH_SIDE, PATCH_SIDE), interpolation=cv2.INTER_CUBIC))


def _brightest_channel(patch: Rgb) -> NDArray[np.uint8]:
    red, green, blue = cv2.split(patch)
    return np.maximum(np.maximum(red, green), blue)


def _painted_black(patch: Rgb) -> Mask:
    """Masks and the view's surround, with their soft edges but without specks of dark noise."""
    black = cv2.inRange(patch, (0, 0, 0), (_BLACK,) * 3)
    solid = cv2.erode(black, np.ones((3, 3), np.uint8))
    return cv2.dilate(solid, np.ones((9, 9), np.uint8)) > 0


def _filled(patch: Rgb, holes: Mask) -> Rgb:
    """Spread the nearest colours into the holes.

    A mask on lit tissue turns into tissue, while a black shadow, whose rim is dark, stays dark.
    """
    known = cv2.cvtColor(patch, cv2.COLOR_RGB2RGBA)  # Alpha carries the weight.
    known[holes] = 0
    levels = [cv2.pyrDown(cv2.pyrDown(known).astype(np.float32))]
    while len(levels[-1]) > 3:
        levels.append(cv2.pyrDown(levels[-1]))
    spread = levels.pop()
    for level in reversed(levels):
        spread = level + 0.02 * cv2.pyrUp(spread)
    colour = cv2.convertScaleAbs(spread[..., :3] / (spread[..., 3:] + 1e-12), alpha=255)
    fill = cv2.resize(colour, (PATCH_SIDE, PATCH_SIDE))
    return np.asarray(cv2.copyTo(fill, holes.view(np.uint8), patch.copy()))


def _ranked(values: NDArray, shares: list[float]) -> NDArray:
    """Quantiles without interpolation, several times quicker than `np.quantile`."""
    ordered = np.sort(values.astype(np.float32), axis=None)  # NumPy sorts bytes more slowly.
    return ordered[[int(share * (values.size - 1)) for share in shares]]


def _light(patch: Rgb, value: NDArray[np.uint8], detail: float) -> Vector:
    """Brightness, and the detail that shows at that brightness: dim is not always too dark."""
    shares = [0.1, 0.3, 0.5, 0.7, 0.9]
    luma = cv2.cvtColor(patch[::4, ::4], cv2.COLOR_RGB2GRAY)
    levels = np.concatenate([_ranked(luma, shares), _ranked(value[::4, ::4], shares)])
    # Past this level, more light says nothing more about underexposure.
    return np.log([*np.minimum(levels, 160) + 16, min(detail, 1.5) + 0.2], dtype=np.float32)


def _glare(patch: Rgb) -> Vector:
    """How much is burnt out, and how much is small bright spots."""
    red, green, blue = cv2.split(patch)
    white = np.minimum(np.minimum(red, green), blue)
    spots = cv2.morphologyEx(white, cv2.MORPH_TOPHAT, np.ones((9, 9), np.uint8))
    areas = [white > 200, white > 240, spots > 25, spots > 60]
    return np.sqrt([np.count_nonzero(area) / white.size for area in areas], dtype=np.float32)


def _tissue_tiles(painted: Mask) -> Mask:
    tissue = _tiled(painted.astype(np.float32)) < 0.25
    return tissue if tissue.any() else ~tissue


def _focus(grey: NDArray, tissue: Mask) -> tuple[Vector, float]:
    """Detail at three scales, over the tiles that hold tissue, and one figure to rank frames by."""
    figures, bands = [], []
    for _ in range(3):
        coarser = cv2.pyrDown(grey)
        detail = grey - cv2.pyrUp(coarser)
        # The root keeps a few highlights from outweighing the tissue's texture.
        bands.append(2 * np.log(_tiled(np.sqrt(np.abs(detail)))[tissue] + 0.1))
        figures += [_ranked(bands[-1], [0.2, 0.5, 0.9]), _evenness(detail)]
        grey = coarser
    figures += [_ranked(fine - coarse, [0.2, 0.5, 0.9]) for fine, coarse in pairwise(bands)]
    return np.concatenate(figures, dtype=np.float32), float(np.exp(bands[0].mean()))


def _fringes(patch: Rgb, tissue: Mask) -> NDArray:
    """How far the channels' edges disagree.

    Some endoscopes expose red, green and blue in turn, so motion leaves sharp rainbow edges.
    """
    half = cv2.pyrDown(patch).astype(np.float32)
    red, green, blue = cv2.split(half - cv2.pyrUp(cv2.pyrDown(half)))
    figures = []
    for one, other in ((red, green), (green, blue)):
        # The floor is one grey level, squared: flat tiles and grey video count as agreeing.
        shared = _tiled(one * other) + 1
        agreement = shared / np.sqrt((_tiled(one * one) + 1) * (_tiled(other * other) + 1))
        figures.append(_ranked(agreement[tissue], [0.05, 0.2, 0.5]))
    return np.concatenate(figures)


def _tiled(image: NDArray) -> NDArray:
    return cv2.resize(image, (_TILES, _TILES), interpolation=cv2.INTER_AREA)


def _evenness(detail: NDArray) -> NDArray:
    """1 when edges run every way, near 0 when motion has smeared them along one direction."""
    across, down = (cv2.Sobel(detail, cv2.CV_32F, dx, 1 - dx).ravel() for dx in (1, 0))
    xx, yy, xy = float(across @ across), float(down @ down), float(across @ down)
    return np.array([1 - np.hypot(xx - yy, 2 * xy) / (xx + yy + 1e-6)])
