"""Finds the text on one screen.

The spotter points at places, and RapidOCR looks only there. Neither has a veto over what the
other is sure of: text that cannot be read is still text.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from endostudio.vision.deidentify.geometry import Rect
from endostudio.vision.deidentify.ocr import Ocr
from endostudio.vision.deidentify.screen import Screen
from endostudio.vision.deidentify.spotter import CELL, SUSPECT, Suspicion

_SURE, _SURE_CELLS = 0.85, 4
_CLOSE_UP_PIXELS = 50_000
_SWEEP_PIXELS = 600_000


@dataclass(frozen=True)
class Suspect:
    """A patch of cells that look like text."""

    rect: Rect
    cell: int
    strength: float
    """The sum of the cells' scores."""
    sure: bool


def suspects(suspicion: Suspicion, known: Sequence[Rect]) -> Iterator[Suspect]:
    """Those outside the known lines of text."""
    scores = suspicion.scores.copy()
    for line in known:
        scores[suspicion.cells(padded(line).grown(suspicion.cell / 2, suspicion.cell / 4))] = 0
    flagged = (scores > SUSPECT).view(np.uint8)
    if not flagged.any():
        return
    words = cv2.dilate(flagged, np.ones((1, 3), np.uint8))
    for contour in cv2.findContours(words, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, width, height = cv2.boundingRect(contour)
        cells = scores[y : y + height, x : x + width]
        strength = float(cells[cells > SUSPECT].sum())
        if strength > 1.2:
            rect = Rect(x, y, x + width, y + height).scaled(suspicion.cell, suspicion.cell)
            # Large text is easy to read, and a large mask is costly, so that must be legible.
            sure = suspicion.cell == CELL and np.count_nonzero(cells > _SURE) >= _SURE_CELLS
            yield Suspect(rect, suspicion.cell, strength, bool(sure))


def padded(line: Rect) -> Rect:
    """Room for accents, for the halo of compression and for one more character."""
    height = min(line.height, line.width, 32)
    return line.grown(2 + 0.5 * height, 1 + 0.1 * height)


def is_covered(rect: Rect, known: Sequence[Rect]) -> bool:
    return any(rect.within(padded(line)).area > 0.95 * rect.area for line in known)


def examine(ocr: Ocr, screen: Screen, suspect: Suspect, known: Sequence[Rect]) -> list[Rect]:
    """The new lines of text at a suspect place."""
    place = suspect.rect.grown(4 * suspect.cell, 2 * suspect.cell).within(screen.bounds)
    zoom = float(np.clip((_CLOSE_UP_PIXELS / place.area) ** 0.5, 1, 2)) * CELL / suspect.cell
    lines = _detect(ocr, screen, place, zoom)
    if any(line.left < place.left + 4 or line.right > place.right - 4 for line in lines):
        # The spotter may have noticed only part of a line.
        row = Rect(0, place.top, screen.bounds.right, place.bottom)
        lines += _detect(ocr, screen, row, min(zoom, 1.5))

    found: list[Rect] = []
    for line in sorted(lines, key=lambda line: -line.area):
        if is_covered(line, [*known, *found]):
            continue
        pointed_at = line.within(suspect.rect).area > 0.3 * line.area
        if (suspect.sure and pointed_at) or _is_legible(ocr, screen, line):
            found.append(line)
    if suspect.sure and not any(line.within(suspect.rect).area for line in found):
        found.append(suspect.rect.grown(0, suspect.cell / 2).within(screen.bounds))
    return found


def sweep(ocr: Ocr, screen: Screen, known: Sequence[Rect]) -> list[Rect]:
    """New legible lines anywhere on the screen: the net under the spotter, at 40 times its cost."""
    zoom = min((_SWEEP_PIXELS / screen.bounds.area) ** 0.5, 1)
    lines = _detect(ocr, screen, screen.bounds, zoom)
    return [
        line for line in lines if not is_covered(line, known) and _is_legible(ocr, screen, line)
    ]


def _detect(ocr: Ocr, screen: Screen, place: Rect, zoom: float) -> list[Rect]:
    lines = (
        line.scaled(1 / zoom, 1 / zoom).moved(place.left, place.top).within(place)
        for line in ocr.detect(screen.close_up(place, zoom))
    )
    return [line for line in lines if min(line.width, line.height) >= 3]


def _is_legible(ocr: Ocr, screen: Screen, line: Rect) -> bool:
    """Highlights and vessels are read as a character or two, and without conviction."""
    text, confidence = ocr.read(screen.close_up(line, 48 / min(line.width, line.height)))
    characters = sum(map(str.isalnum, text))
    return characters >= 2 and confidence > (0.92 if characters == 2 else 0.7)
