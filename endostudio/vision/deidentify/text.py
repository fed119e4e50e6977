"""Finds the text on one screen.

The spotter points at places, and RapidOCR looks only there. Text need not be legible to be
masked: it is enough that both take it for text, or that the spotter is certain.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from endostudio.vision.deidentify.geometry import Rect
from endostudio.vision.deidentify.ocr import LINE_HEIGHT, Ocr
from endostudio.vision.deidentify.screen import Screen
from endostudio.vision.deidentify.spotter import CELL, SUSPECT, Suspicion

_STRONG = 0.8
_LIKELY_CELLS, _CERTAIN_CELLS = 4, 8
_CONFIDENT = 0.75
_CLOSE_UP_PIXELS = 40_000
_SWEEP_PIXELS = 600_000


@dataclass(frozen=True)
class Suspect:
    """A patch of cells that look like text."""

    rect: Rect
    cell: int
    cells: int
    strong_cells: int

    @property
    def likely(self) -> bool:
        return self.strong_cells >= _LIKELY_CELLS

    @property
    def certain(self) -> bool:
        return self.strong_cells >= _CERTAIN_CELLS


def suspects(suspicion: Suspicion, known: Sequence[Rect]) -> Iterator[Suspect]:
    """Those outside the known lines of text."""
    scores, masks = suspicion.scores.copy(), [_covered_by(line) for line in known]
    for mask in masks:
        scores[suspicion.cells(mask.grown((suspicion.cell - CELL) / 2, suspicion.cell / 2 - 2))] = 0
    flagged = (scores > SUSPECT).view(np.uint8)
    words = cv2.dilate(flagged, np.ones((1, 3), np.uint8))
    for contour in cv2.findContours(words, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        cells = scores[y : y + height, x : x + width]
        count, strong = int((cells > SUSPECT).sum()), int((cells > _STRONG).sum())
        rect = Rect(x, y, x + width, y + height).scaled(suspicion.cell, suspicion.cell)
        clear = count > 2 or (count == 2 and cells.max() > 2 * SUSPECT)
        # Beside a line, one cell is enough: a name may be being typed.
        if clear or (suspicion.cell == CELL and any(rect.within(mask).area for mask in masks)):
            yield Suspect(rect, suspicion.cell, count, strong)


def padded(line: Rect) -> Rect:
    """The mask of a line: wider than it is counted on to be, as it may gain a character unseen."""
    return _covered_by(line).grown(0.3 * min(line.height, line.width, 32), 0)


def _covered_by(line: Rect) -> Rect:
    """With room for accents and for the halo of compression."""
    height = min(line.height, line.width, 32)
    return line.grown(2 + 0.2 * height, 0.08 * height)


def is_covered(rect: Rect, known: Sequence[Rect]) -> bool:
    """Whether the masks of the known lines hide it between them."""
    showing = np.ones((rect.height, rect.width), bool)
    for line in known:
        showing[_covered_by(line).moved(-rect.left, -rect.top).slices] = False
    return not showing.any()


@dataclass(frozen=True)
class Search:
    """RapidOCR's part of the work on one screen."""

    ocr: Ocr
    screen: Screen
    suspicion: Suspicion
    """The spotter's, for ordinary text."""

    def examine(self, suspect: Suspect, known: Sequence[Rect]) -> list[Rect]:
        """The new lines of text at a suspect place."""
        bounds = self.screen.bounds
        place = suspect.rect.grown(3 * suspect.cell, 2 * suspect.cell).within(bounds)
        zoom = float(np.clip((_CLOSE_UP_PIXELS / place.area) ** 0.5, 1, 2))
        zoom = zoom if suspect.cell == CELL else 0.5
        found = self._lines_in(place, zoom, known)
        if any(
            0 < line.left <= place.left or place.right <= line.right < bounds.right
            for line in found
        ):
            # The spotter noticed only part of a line.
            row = Rect(0, place.top, bounds.right, place.bottom)
            found += self._lines_in(row, min(zoom, 1.5), [*known, *found])
        if found or suspect.cell > CELL:  # Large text is easy to detect, and costly to imagine.
            return found
        # The detector breaks a short name into letters, and overlooks faint print.
        whole = suspect.rect.grown(0, CELL / 2).within(bounds)
        worth_reading = suspect.strong_cells or suspect.cells >= _CERTAIN_CELLS
        if suspect.certain or (worth_reading and self._is_legible(whole)):
            return [whole.grown(CELL / 2, 0).within(bounds)]
        return []

    def sweep(self, known: Sequence[Rect]) -> list[Rect]:
        """New lines anywhere on the screen: the net under the spotter, at 50 times its cost."""
        zoom = min((_SWEEP_PIXELS / self.screen.bounds.area) ** 0.5, 1)
        return self._lines_in(self.screen.bounds, zoom, known)

    def _lines_in(self, place: Rect, zoom: float, known: Sequence[Rect]) -> list[Rect]:
        found: list[Rect] = []
        for detected, score in self.ocr.detect(self.screen.close_up(place, zoom)):
            line = detected.scaled(1 / zoom, 1 / zoom).moved(place.left, place.top).within(place)
            margin = min(line.width, line.height) // 8  # The detector's boxes are loose.
            if not line.area or is_covered(line.grown(-margin, -margin), [*known, *found]):
                continue
            if (score > _CONFIDENT and self._spotter_agrees(line)) or self._is_legible(line):
                found.append(line)
        return found

    def _spotter_agrees(self, line: Rect) -> bool:
        cells = self.suspicion.scores[self.suspicion.cells(line)]
        return bool(np.count_nonzero(cells > _STRONG) >= max(_LIKELY_CELLS, 0.15 * cells.size))

    def _is_legible(self, line: Rect) -> bool:
        """Highlights and vessels are read as a character or two, and without conviction."""
        zoom = LINE_HEIGHT / min(line.width, line.height)
        text, confidence = self.ocr.read(self.screen.close_up(line, zoom))
        characters = sum(map(str.isalnum, text))
        return characters >= 2 and confidence > (0.85 if characters == 2 else 0.65)
