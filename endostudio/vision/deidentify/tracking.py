"""Follows text through a video, from the first frame that it shows in to the last."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from endostudio.vision.deidentify import text
from endostudio.vision.deidentify.geometry import Rect
from endostudio.vision.deidentify.imprint import Imprint
from endostudio.vision.deidentify.ocr import Ocr
from endostudio.vision.deidentify.screen import Screen
from endostudio.vision.deidentify.spotter import Suspicion

SETTLED_FRAMES = 5
"""Text that stays this long in one place is not on the move."""
_SWEEP_EVERY_S = 5.0
_HOLD_S = 1.0
"""Text that is lost for less than this, in glare or by blinking, stays masked meanwhile."""
_CLEARED_FOR_S = 0.4
_SPOTTED, _STILL_THERE = 0.25, 0.35
_HISTORY_FRAMES, _HISTORY_PIXELS = 50, 50 * 960 * 540


class Sighting(NamedTuple):
    """One line of text in one place, in source pixels, from frame `first` to frame `last`."""

    first: int
    last: int
    line: Rect
    mask: Rect


class _Track:
    def __init__(self, imprint: Imprint, first: int, screen: Screen) -> None:
        self.imprint, self.first = imprint, first
        self.last = self.matched = screen.index
        self._matched_s = screen.time_s

    def follow(self, screen: Screen, suspicions: Sequence[Suspicion]) -> None:
        line = self.imprint.rect
        if self.imprint.likeness(screen) > _STILL_THERE:
            self.last = self.matched = screen.index
            self._matched_s = screen.time_s
        elif self._settled and any(
            one.suits(line) and one.share(line) > _SPOTTED for one in suspicions
        ):
            self.last = screen.index  # Other text has taken its place, and will get its own track.

    def is_over(self, screen: Screen) -> bool:
        if self._settled:
            return screen.time_s - self._matched_s > _HOLD_S
        return screen.index - self.last > 2

    @property
    def _settled(self) -> bool:
        return self.last - self.first >= SETTLED_FRAMES


class TextTracker:
    def __init__(self, ocr: Ocr) -> None:
        self._ocr = ocr
        self.history: deque[Screen] = deque()
        """The latest screens, all of one size, ending with the present one."""
        self._size_since = 0
        self._tracks: list[_Track] = []
        self._cleared: list[tuple[text.Suspect, float]] = []
        self._sweep_due_s = 0.0
        self._sightings: list[Sighting] = []

    @property
    def lines(self) -> list[Rect]:
        """Where text is on the present screen."""
        now = self.history[-1].index
        return [track.imprint.rect for track in self._tracks if track.matched == now]

    def follow(self, screen: Screen, suspicions: Sequence[Suspicion]) -> None:
        self._remember(screen)
        for track in self._tracks:
            track.follow(screen, suspicions)
        self._end([track for track in self._tracks if track.is_over(screen)])
        search = text.Search(self._ocr, screen, suspicions[0])
        if screen.time_s >= self._sweep_due_s:
            self._sweep_due_s = screen.time_s + _SWEEP_EVERY_S
            self._begin(search.sweep(self.lines), screen)
        for suspicion in suspicions:
            # What the first round masks may be only a part of what was pointed at.
            if self._examine_new(search, suspicion):
                self._examine_new(search, suspicion)

    def finish(self) -> list[Sighting]:
        self._end(self._tracks)
        return self._sightings

    def _remember(self, screen: Screen) -> None:
        if self.history and self.history[-1].size != screen.size:
            self._end(self._tracks)
            self.history.clear()
            self._size_since, self._sweep_due_s = screen.index, screen.time_s
        if self.history:
            self.history[-1].forget_detail()
        self.history.append(screen)
        most = min(_HISTORY_FRAMES, _HISTORY_PIXELS / screen.bounds.area)
        if len(self.history) > most:
            self.history.popleft()

    def _examine_new(self, search: text.Search, suspicion: Suspicion) -> bool:
        """Returns whether it found text."""
        screen, before = search.screen, len(self._tracks)
        self._cleared = [(one, until) for one, until in self._cleared if until > screen.time_s]
        for suspect in text.suspects(suspicion, self.lines):
            if text.is_covered(suspect.rect, self.lines) or self._was_cleared(suspect):
                continue
            lines = search.examine(suspect, self.lines)
            self._begin(lines, screen)
            if not lines:
                # Faint text shows better against the next frames' tissue, so doubt is brief.
                wait_s = _CLEARED_FOR_S / (4 if suspect.strong_cells else 1)
                self._cleared.append((suspect, screen.time_s + wait_s))
        return len(self._tracks) > before

    def _was_cleared(self, suspect: text.Suspect) -> bool:
        """Whether much the same thing has just turned out to be no text."""
        return any(
            other.cell == suspect.cell
            and suspect.cells < 2 * other.cells
            and (suspect.likely, suspect.certain) <= (other.likely, other.certain)
            and other.rect.grown(2 * other.cell, 2 * other.cell).within(suspect.rect).area
            for other, _ in self._cleared
        )

    def _begin(self, lines: list[Rect], screen: Screen) -> None:
        for line in lines:
            imprint = Imprint(screen, line)
            self._tracks.append(_Track(imprint, self._first_of(imprint), screen))

    def _first_of(self, imprint: Imprint) -> int:
        """Looks back for the frame in which text that was only now noticed came up."""
        first = self.history[-1]
        for earlier in reversed(self.history):
            if first.time_s - earlier.time_s > _HOLD_S / 2 and first.index - earlier.index > 1:
                break
            if imprint.likeness(earlier) > _STILL_THERE:
                first = earlier
        if first is self.history[0]:
            return self._size_since  # It is older than the history, so it may be of any age.
        return first.index

    def _end(self, tracks: list[_Track]) -> None:
        for track in tracks:
            line, on_source = track.imprint.rect, self.history[-1].on_source
            sighting = Sighting(
                track.first, track.last, on_source(line), on_source(text.padded(line))
            )
            self._sightings.append(sighting)
        self._tracks = [track for track in self._tracks if track not in tracks]
