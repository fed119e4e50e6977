"""Models that give each pixel a class. Each connected region becomes one finding."""

import cv2
import numpy as np

from endostudio.vision.serving.card import ModelCard
from endostudio.vision.serving.findings import Finding, Outlines
from endostudio.vision.serving.graph import Floats, Graph, activated, fitted_size, graph_input
from endostudio.vision.types import Rgb

MOST_FINDINGS = 50


class PixelOutliner:
    """Thresholds: `pixel`, on being other than background; `area`, the least share of the frame."""

    def __init__(self, card: ModelCard, graph: Graph) -> None:
        assert card.preprocessing
        self.card, self._graph, self._how = card, graph, card.preprocessing

    def probabilities(self, image: Rgb) -> Floats:
        """Background and labels, by height and width, over the picture at the graph's scale."""
        output = self._graph.run(graph_input(image, self._how))[0][0]
        chances = activated(
            output if self._how.layout == "nchw" else output.transpose(2, 0, 1),
            self.card.activation,
        )
        width, height = fitted_size((image.shape[1], image.shape[0]), self._how)
        rows = max(round(chances.shape[1] * height / self._how.height), 1)
        columns = max(round(chances.shape[2] * width / self._how.width), 1)
        return chances[:, :rows, :columns]

    def outline(self, image: Rgb) -> Outlines:
        size = image.shape[1], image.shape[0]
        return outlines_from(self.probabilities(image), size, self.card.thresholds)


def outlines_from(chances: Floats, size: tuple[int, int], thresholds: dict[str, float]) -> Outlines:
    foreground = cv2.resize(1 - chances[0], size)
    inside = (foreground > thresholds.get("pixel", 0.5)).astype(np.uint8)
    _, regions, stats, _ = cv2.connectedComponentsWithStats(inside)
    areas = stats[:, cv2.CC_STAT_AREA]
    findings = []
    for region in 1 + np.argsort(-areas[1:])[:MOST_FINDINGS]:
        if areas[region] >= thresholds.get("area", 0) * inside.size:
            mask = regions == region
            share = cv2.resize(mask.astype("f"), chances.shape[:0:-1], interpolation=cv2.INTER_AREA)
            label = int((chances[1:] * share).sum(axis=(1, 2)).argmax())
            findings.append(Finding(label, mask, float(foreground[mask].mean())))
    # Of the pixels that may be lesion, the share that could go either way.
    possible = foreground > 0.1
    doubt = (possible & (foreground < 0.9)).sum() / (possible.sum() + 0.001 * inside.size)
    return Outlines(sorted(findings, key=lambda finding: -finding.score), float(doubt))
