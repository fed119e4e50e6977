"""Random changes to a view: some keep its label, others give it a fault or a dye."""

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray

from endostudio.vision.types import Rgb


def reframed(view: Rgb, random: Generator) -> Rgb:
    """Turned, mirrored and slightly cropped."""
    height, width = view.shape[:2]
    top, bottom, left, right = (random.uniform(0, 0.06, 4) * [height, height, width, width]).astype(
        int
    )
    view = np.rot90(view[top : height - bottom, left : width - right], random.integers(4))
    return np.ascontiguousarray(view[:, :: random.choice([1, -1])])


def recoloured(view: Rgb, random: Generator) -> Rgb:
    """Any hue, or grey, at the same brightness, so that colour cannot stand in for quality."""
    grey = view.mean(axis=2, keepdims=True, dtype=np.float32)
    saturation = random.choice([0, random.uniform(0.3, 1.3)], p=[0.2, 0.8])
    changed = grey + saturation * (view - grey)
    if saturation:
        changed *= np.exp(random.normal(0, 0.12, 3))
    return _rgb(changed * grey.mean() / max(changed.mean(), 1))


def rebalanced(view: Rgb, random: Generator) -> Rgb:
    """As another processor might show it: white balance, saturation, gamma and exposure."""
    changed = 255 * (view / np.float32(255)) ** random.uniform(0.8, 1.25)
    grey = changed.mean(axis=2, keepdims=True)
    changed = grey + random.uniform(0.7, 1.25) * (changed - grey)
    return _rgb(changed * np.exp(random.normal(0, [0.06, 0.03, 0.05])) * random.uniform(0.6, 1.25))


def masked(view: Rgb, random: Generator) -> Rgb:
    """With a round outline or not, and up to two black boxes."""
    height, width = view.shape[:2]
    view = view.copy()
    if random.random() < 0.4:
        rows, columns = np.ogrid[-1 : 1 : height * 1j, -1 : 1 : width * 1j]
        view[rows**2 + columns**2 > 1] = 0
    for _ in range(random.integers(3)):
        top, left = random.integers([height, width])
        rows, columns = (random.uniform([0.04, 0.1], [0.18, 0.4]) * [height, width]).astype(int)
        view[top : top + rows, left : left + columns] = 0
    return view


def recorded(view: Rgb, random: Generator) -> Rgb:
    """With sensor noise and compression."""
    noise = random.standard_normal((*view.shape[:2], 1), np.float32) * random.uniform(0, 2.5)
    options = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(55, 98))]
    encoded = cv2.imencode(".jpg", _rgb(view + noise)[..., ::-1], options)[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)


def blurred(view: Rgb, random: Generator) -> Rgb:
    """Out of focus, or smeared by motion."""
    side = min(view.shape[:2])
    if random.random() < 0.5:
        return cv2.GaussianBlur(view, (0, 0), side * 0.008 * 4 ** random.random())
    reach = round(side * random.uniform(0.025, 0.07))
    angle = random.uniform(0, np.pi)
    end = np.round(reach * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    path = np.zeros((2 * reach + 1, 2 * reach + 1), np.float32)
    cv2.line(path, (reach - end).tolist(), (reach + end).tolist(), 1)
    return cv2.GaussianBlur(cv2.filter2D(view, -1, path / path.sum()), (0, 0), side * 0.002)


def darkened(view: Rgb, random: Generator) -> Rgb:
    """Dark all over, or in shadow but for one edge."""
    gain = random.uniform(3, 28) / max(view.mean(), 28)
    if random.random() < 0.3:
        ramp = np.linspace(0, 1, len(view))[:, None, None]
        gain = gain / 2 + np.clip((ramp - random.uniform(0.65, 0.85)) * 8, 0, 1) * (1 - gain / 2)
    return _rgb(view * gain)


def glaring(view: Rgb, random: Generator) -> Rgb:
    """With a fifth to a half of it lost to reflections."""
    cover = _blotches(view, random, random.integers(5, 28), random.uniform(0.2, 0.5), 12)
    return _rgb(view + cover * (255 - view))


def foamy(view: Rgb, foam: Rgb, random: Generator) -> Rgb:
    """Behind the bubbles of another frame, which take on this frame's colours."""
    height, width = foam.shape[:2]
    foam = cv2.resize(foam[height // 7 : -height // 7, width // 7 : -width // 7], view.shape[1::-1])
    foam = foam.mean(axis=2, dtype=np.float32)
    relief = (foam - cv2.GaussianBlur(foam, (0, 0), 8))[..., np.newaxis]
    return _rgb(cv2.GaussianBlur(view, (0, 0), 2) + relief * random.uniform(1, 1.8))


def dyed(view: Rgb, random: Generator) -> Rgb:
    """Sprayed with a blue dye, which absorbs red most and blue least, and pools unevenly."""
    pools = _blotches(view, random, random.integers(3, 16), random.uniform(0.2, 0.8), 0.5)
    depth = random.uniform(0, 0.6) + random.uniform(0.4, 1.6) * pools
    absorption = np.array([1, random.uniform(0.25, 0.55), random.uniform(-0.15, 0.1)])
    stained = view * np.exp(-depth * absorption)
    return _rgb(stained * view.mean() / max(stained.mean(), 1))


def _blotches(view: Rgb, random: Generator, across: int, share: float, edge: float) -> NDArray:
    """A smooth random map from 0 to 1 that is high on `share` of the view."""
    noise = random.standard_normal((across, across), np.float32)
    field = cv2.resize(noise, view.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    level = np.quantile(field[::4, ::4], 1 - share)
    return np.clip(0.5 + edge * (field - level), 0, 1)[..., np.newaxis]


def _rgb(values: NDArray) -> Rgb:
    return np.clip(values + 0.5, 0, 255).astype(np.uint8)
