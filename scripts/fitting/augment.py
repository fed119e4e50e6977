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


def tinted(view: Rgb, random: Generator) -> Rgb:
    """White light that was badly balanced: purple, or pale."""
    balance = view.mean(axis=(0, 1)) + 1
    if random.random() < 0.5:
        wanted = [random.uniform(1.2, 1.9), 1, random.uniform(1.15, 1.7)]
    else:
        wanted = [random.uniform(1.05, 1.45), 1, random.uniform(0.7, 0.95)]
    gains = wanted / balance
    return _rgb(view * (gains * balance.max() / max(wanted) * random.uniform(0.5, 1)))


def narrow_band(view: Rgb, random: Generator) -> Rgb:
    """White light mapped as an NBI processor would: green to red, and blue to green and blue."""
    _, green, blue = cv2.split(view.astype(np.float32) + 4)
    short = (blue / blue.mean()) ** random.uniform(1, 1.4)
    leak = random.uniform(0, 0.3)
    long = green / green.mean()
    mapped = np.dstack([long, (1 - leak) * short + leak * long, short])
    balance = [random.uniform(0.85, 1.35), 1, random.uniform(0.72, 1)]
    return _rgb(mapped * balance * random.uniform(55, 130))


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


def captioned(view: Rgb, random: Generator) -> Rgb:
    """With a coloured frame and a caption, as teaching clips and polyp detectors add."""
    height, width = view.shape[:2]
    view = view.copy()
    colour = (255 * random.integers(2, size=3)).tolist()
    left, top, wide, high = (
        (random.uniform(0.15, 0.55, 4) * ([width, height] * 2)).astype(int).tolist()
    )
    cv2.rectangle(view, (left, top, wide, high), colour, int(random.integers(1, 3)))
    if random.random() < 0.5:
        cv2.rectangle(view, (left, top - height // 14, wide, height // 14), colour, cv2.FILLED)
    cv2.putText(view, "Aa 0.12", (left, top), cv2.FONT_HERSHEY_SIMPLEX, height / 500, (255,) * 3)
    return view


def streamed(view: Rgb, random: Generator) -> Rgb:
    """As video at a low bit rate: smeared colour, and a black that is not quite black."""
    planes = cv2.cvtColor(view, cv2.COLOR_RGB2YCrCb)
    planes[..., 1:] = cv2.GaussianBlur(planes, (0, 0), len(view) * random.uniform(0.005, 0.025))[
        ..., 1:
    ]
    black = random.uniform(0, 16) + random.uniform(0, 8, 3)
    return _rgb(black + cv2.cvtColor(planes, cv2.COLOR_YCrCb2RGB) * (1 - black / 255))


def recorded(view: Rgb, random: Generator) -> Rgb:
    """With sensor noise and compression."""
    noise = random.standard_normal((*view.shape[:2], 1), np.float32) * random.uniform(0, 2.5)
    options = [cv2.IMWRITE_JPEG_QUALITY, int(random.integers(55, 98))]
    encoded = cv2.imencode(".jpg", _rgb(view + noise)[..., ::-1], options)[1]
    return cv2.imdecode(encoded, cv2.IMREAD_COLOR_RGB)


def softened(view: Rgb, random: Generator) -> Rgb:
    """As a sensor with fewer pixels would show it: soft, but still in focus."""
    scale = random.uniform(150, 260) / min(view.shape[:2])
    return cv2.resize(view, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)


def denoised(view: Rgb, random: Generator) -> Rgb:
    """As video codecs and noise filters leave it: faint texture gone, edges still sharp."""
    return cv2.bilateralFilter(view, 7, random.uniform(15, 50), 2)


def defocused(view: Rgb, random: Generator) -> Rgb:
    return cv2.GaussianBlur(view, (0, 0), min(view.shape[:2]) * 0.008 * 4 ** random.random())


def smeared(view: Rgb, random: Generator) -> Rgb:
    """Moved during the exposure."""
    side = min(view.shape[:2])
    path = _line(side * random.uniform(0.025, 0.07), random.uniform(0, np.pi))
    return cv2.GaussianBlur(cv2.filter2D(view, -1, path), (0, 0), side * 0.002)


def fringed(view: Rgb, random: Generator) -> Rgb:
    """Moved in front of an endoscope that exposes red, green and blue in turn."""
    step, angle = min(view.shape[:2]) * random.uniform(0.012, 0.04), random.uniform(0, np.pi)
    moved = cv2.filter2D(view, -1, _line(step * random.uniform(0.3, 0.6), angle))
    shift = step * np.array([np.sin(angle), np.cos(angle)])
    turns = random.permutation([-1, 0, 1])
    margin = int(step) + 1
    channels = [
        np.roll(channel, np.round(turn * shift).astype(int), axis=(0, 1))
        for channel, turn in zip(cv2.split(moved), turns, strict=True)
    ]
    return np.dstack(channels)[margin:-margin, margin:-margin]


def darkened(view: Rgb, random: Generator) -> Rgb:
    """Dark all over, or in shadow but for one edge."""
    gain = random.uniform(3, 28) / max(view.mean(), 28)
    if random.random() < 0.3:
        ramp = np.linspace(0, 1, len(view))[:, None, None]
        gain = gain / 2 + np.clip((ramp - random.uniform(0.65, 0.85)) * 8, 0, 1) * (1 - gain / 2)
    return _rgb(view * gain)


def glaring(view: Rgb, random: Generator) -> Rgb:
    """With a fifth to a half of it lost to reflections."""
    edge = random.choice([2, 12])  # Blooming, or crisp.
    cover = _blotches(view, random, random.integers(5, 28), random.uniform(0.2, 0.5), edge)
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


def _line(reach: float, angle: float) -> NDArray[np.float32]:
    """A kernel that averages along a line, `reach` pixels each way."""
    centre = int(reach) + 1
    end = np.round(reach * np.array([np.cos(angle), np.sin(angle)])).astype(int)
    kernel = np.zeros((2 * centre + 1, 2 * centre + 1), np.float32)
    cv2.line(kernel, (centre - end).tolist(), (centre + end).tolist(), 1)
    return kernel / kernel.sum()


def _blotches(view: Rgb, random: Generator, across: int, share: float, edge: float) -> NDArray:
    """A smooth random map from 0 to 1 that is high on `share` of the view."""
    noise = random.standard_normal((across, across), np.float32)
    field = cv2.resize(noise, view.shape[1::-1], interpolation=cv2.INTER_CUBIC)
    level = np.quantile(field[::4, ::4], 1 - share)
    return np.clip(0.5 + edge * (field - level), 0, 1)[..., np.newaxis]


def _rgb(values: NDArray) -> Rgb:
    return np.clip(values + 0.5, 0, 255).astype(np.uint8)
