"""Measurements made without pixels, and small probe images."""

import numpy as np

from endostudio.vision.hrme import Field, Measurement, Nucleus
from endostudio.vision.hrme.synthetic import probe_image

SMALL_UM = 260
NORMAL, LARGE, LONG = (70, 0.4), (250, 0.4), (90, 0.95)


def small_scene(seed=0, **options):
    return probe_image(seed, diameter_um=SMALL_UM, **{"normal_per_mm2": 1000} | options)


def measurement_of(visible, hidden=(), visible_mm2=0.49, excluded=None):
    """From each nucleus's area and eccentricity."""
    nuclei = [
        Nucleus(x=0, y=0, area_um2=area, eccentricity=shape, visible=is_visible, outline=[])
        for is_visible, group in ((True, visible), (False, hidden))
        for area, shape in group
    ]
    return Measurement(
        size=(10, 10),
        field=Field(x=5, y=5, radius=5),
        um_per_px=79,
        field_mm2=0.49,
        visible_mm2=visible_mm2,
        visible_by="rule",
        visible_runs=(0, 100),
        excluded=excluded or {},
        nuclei=nuclei,
    )


def overlap(first, second):
    return np.sum(first & second) / np.sum(first | second)
