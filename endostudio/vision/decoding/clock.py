"""Turns a file's timestamps into times that start at 0 and always increase."""

import math

MIN_STEP_S = 1 / 1000


class Clock:
    def __init__(self, step_s: float, longest_gap_s: float = math.inf) -> None:
        """`step_s` stands in for a timestamp that is missing or cannot be true."""
        self._step_s = step_s
        self._longest_gap_s = longest_gap_s
        self._offset: float | None = None
        self._last: float | None = None

    def tell(self, stamp: float | None) -> float:
        guess = 0.0 if self._last is None else self._last + self._step_s
        if stamp is None:
            self._last = guess
            return guess
        if self._offset is None or self._last is None:
            self._offset, self._last = guess - stamp, guess
            return guess

        gap = stamp + self._offset - self._last
        if abs(gap) < self._step_s / 2 and gap < MIN_STEP_S / 2:
            # A repeated stamp: squeeze the frame in, and leave the later ones their true times.
            self._last += MIN_STEP_S
        elif 0 < gap <= self._longest_gap_s:
            self._last = stamp + self._offset
        else:
            # The recorder's clock was reset, as where two recordings are joined.
            self._offset, self._last = guess - stamp, guess
        return self._last
