"""One outline on its way through the frames."""

import numpy as np

from endostudio.vision.assist.tracking.matching import Match, align
from endostudio.vision.assist.tracking.patches import Scene
from endostudio.vision.assist.tracking.search import guesses
from endostudio.vision.assist.tracking.template import Template
from endostudio.vision.assist.types import Outline, as_outline

_RENEW_BELOW, _SEARCH_BELOW = 0.8, 0.75
_LEAST_LIKENESS = 0.65
_LEAST_TRUST = 0.05
_LEAST_IN_VIEW, _LEAST_SHARPNESS = 0.6, 0.5
"""As shares of what they were where the outline was drawn."""


class Track:
    """A template is kept for as long as it fits, as matching frame to frame would drift."""

    def __init__(self, scene: Scene, outline: Outline) -> None:
        points = np.clip(np.array(outline, np.float64), 0, scene.size)
        self._template = template = Template(scene, points)
        self._scene, self._last = scene, Match(template.pose, template.patch, points, 1)
        self._trust = 1.0
        """Falls each time the template is renewed, by how far it had ceased to fit."""
        self._in_view = template.in_view(template.patch)
        self._sharpness = template.patch.sharpness(template.weights)
        self._lost = False

    def follow(self, scene: Scene) -> Outline | None:
        """The outline's place in the next frame. Once lost, it stays lost."""
        if self._lost:
            return None
        self._last, self._scene = self._find(scene), scene
        self._lost = not self._holds(self._last)
        return None if self._lost else as_outline(np.clip(self._last.points, 0, scene.size))

    def _find(self, scene: Scene) -> Match:
        pose = self._last.pose
        match = align(self._template, scene, pose)
        template_is_old = self._last.likeness < 1
        if match.likeness < _RENEW_BELOW and template_is_old:
            self._trust *= self._last.likeness
            self._template = Template(self._scene, self._last.points)
            pose = self._template.pose
            match = align(self._template, scene, pose)
        if match.likeness >= _SEARCH_BELOW:
            return match
        others = (align(self._template, scene, one) for one in guesses(self._template, scene, pose))
        return max(match, *others, key=lambda one: one.likeness)

    def _holds(self, match: Match) -> bool:
        return (
            match.likeness >= _LEAST_LIKENESS
            and match.likeness * self._trust >= _LEAST_TRUST
            and self._template.in_view(match.patch) >= _LEAST_IN_VIEW * self._in_view
            and match.patch.sharpness(self._template.weights) >= _LEAST_SHARPNESS * self._sharpness
        )
