"""Searching a grid of hyperparameters without visiting all of it."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from regression_node.errors import ConfigError

Point = tuple[int, ...]  # one index on each axis of the grid


def descend(
    score: Callable[[list[Point]], Sequence[float]],
    shape: Sequence[int],
    starts: Sequence[Point],
    moves: Sequence[Point],
    budget: int,
) -> Point:
    """Score the starts, then step from the best point until no move or its opposite improves on it.

    A move that paid is tried again first. At most `budget` points are scored, and each only once.
    """
    first = list(
        dict.fromkeys(tuple(np.clip(each, 0, np.subtract(shape, 1)).tolist()) for each in starts)
    )
    scores = dict(zip(first, score(first), strict=True))
    steps = [sign * np.array(move) for move in moves for sign in (1, -1)]
    best = min(scores, key=scores.__getitem__)
    while len(scores) < budget:
        for index, step in enumerate(steps):
            point = tuple((best + step).tolist())
            if point not in scores and all(0 <= i < n for i, n in zip(point, shape, strict=True)):
                break
        else:
            break
        scores[point] = score([point])[0]
        if scores[point] < scores[best]:
            best = point
            steps.insert(0, steps.pop(index))
    return best


def axis(given: Any, choices: Sequence[Any]) -> list[Any]:
    """The values to try for a hyperparameter: only the user's, if there is one."""
    return list(choices) if given is None else [given]


def per_output(name: str, value: Any, outputs: int) -> np.ndarray:
    """A number or a list of them as (outputs,); ones for None."""
    values = np.asarray(1.0 if value is None else value, dtype=float)
    if values.size not in (1, outputs):
        raise ConfigError(
            f"{name} has {values.size} values; give one, or one for each of {outputs} outputs"
        )
    return np.broadcast_to(values, outputs)
