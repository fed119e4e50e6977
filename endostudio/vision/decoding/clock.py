"""Turns a file's timestamps into times that start at 0 and always increase."""

import math

_JITTER_STEPS = 4
_SQUEEZE_S = 0.001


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
        if 0 < gap <= self._longest_gap_s:
            self._last = stamp + self._offset
        elif -_JITTER_STEPS * self._step_s < gap <= 0:
            # A repeated or misplaced stamp: squeeze the frame in, and keep later times true.
            self._last += _SQUEEZE_S
        else:
            # The recorder's clock was reset, as where two recordings are joined.
            self._offset, self._last = guess - stamp, guess
        return self._last
