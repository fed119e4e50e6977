"""A coarse look for a template that has jumped too far for optical flow."""

import cv2
import numpy as np

from endostudio.vision.assist.tracking.patches import SIDE, Scene
from endostudio.vision.assist.tracking.poses import Pose, shift, turn, zoom
from endostudio.vision.assist.tracking.template import Template

_STEP = 3
_SMALL = SIDE // _STEP
_REACH = 1.25
"""In patch sides, each way."""
_ZOOMS = (0.7, 0.84, 1, 1.19, 1.41)
_TURNS = (-20, 0, 20)
_GUESSES = 5


def guesses(template: Template, scene: Scene, pose: Pose) -> list[Pose]:
    """The few likeliest poses around `pose`."""
    pattern = template.patch.pattern * np.sqrt(template.weights)
    small = cv2.resize(pattern, (_SMALL, _SMALL), interpolation=cv2.INTER_AREA)
    turned = {
        degrees: cv2.warpAffine(small, turn(degrees, _SMALL / 2 - 0.5)[:2], (_SMALL, _SMALL))
        for degrees in _TURNS
    }
    side = round(_SMALL * (1 + 2 * _REACH))
    found = []
    for factor in _ZOOMS:
        wide = pose @ shift(SIDE / 2, SIDE / 2) @ zoom(factor * _STEP) @ shift(-side / 2, -side / 2)
        around = scene.patch(wide, side, _STEP).pattern
        for degrees, wanted in turned.items():
            _, score, _, corner = cv2.minMaxLoc(cv2.matchTemplate(around, wanted, cv2.TM_CCORR))
            found.append((score, wide @ shift(*corner) @ zoom(1 / _STEP) @ turn(degrees, SIDE / 2)))
    found.sort(key=lambda guess: guess[0], reverse=True)
    return [guess for _, guess in found[:_GUESSES]]
