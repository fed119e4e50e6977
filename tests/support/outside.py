"""Pictures from outside a patient, which come with scikit-image. No network was fitted on them."""

from functools import cache

import cv2
import numpy as np
from skimage import data


def face(size=(320, 240)):
    """The astronaut Eileen Collins, in a public-domain portrait."""
    return _filling(_sample("astronaut")[:300, 70:390], size)


def table(size=(320, 240)):
    """A cup of coffee: outside, with nobody in it."""
    return _filling(_sample("coffee"), size)


def page(size=(320, 240)):
    return _filling(np.dstack([_sample("page")] * 3), size)


@cache
def _sample(name):
    return getattr(data, name)()


def _filling(picture, size):
    """Scaled to cover `size` (width, height), and cropped to it."""
    scale = max(np.divide(size, picture.shape[1::-1]))
    width, height = np.ceil(np.multiply(picture.shape[1::-1], scale)).astype(int).tolist()
    left, top = (width - size[0]) // 2, (height - size[1]) // 2
    scaled = cv2.resize(picture, (width, height), interpolation=cv2.INTER_AREA)
    return scaled[top : top + size[1], left : left + size[0]].copy()
