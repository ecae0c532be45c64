"""Telling a robot that stands still from one that moves."""

from __future__ import annotations

import math

import numpy as np

# Root-mean-square changes, in standard deviations, below which nothing has happened. The outputs'
# is wide, since only a real change such as a new payload should count, and not their noise.
_INPUT_CHANGE = 0.03
_OUTPUT_CHANGE = 0.5
# Rows that still count at one place, so that slow motion and repeated measurements are not lost.
_PATIENCE = 10


class StandstillFilter:
    """Passes rows until the robot has dwelt at one place, and again as soon as anything changes."""

    def __init__(self) -> None:
        self.x: list[float] = []
        self.y: list[float] = []
        self.dwell = 0

    def informative(self, X: np.ndarray, Y: np.ndarray) -> list[int]:
        """The indices worth learning from, among standardised rows in time order."""
        x_reach = _INPUT_CHANGE * math.sqrt(X.shape[1])
        y_reach = _OUTPUT_CHANGE * math.sqrt(Y.shape[1])
        kept = []
        for index, (x, y) in enumerate(zip(X.tolist(), Y.tolist(), strict=True)):
            if self.x and math.dist(x, self.x) < x_reach and math.dist(y, self.y) < y_reach:
                self.dwell += 1
            else:
                self.x, self.y, self.dwell = x, y, 0
            if self.dwell < _PATIENCE:
                kept.append(index)
        return kept
