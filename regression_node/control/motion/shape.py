"""What the regressor learns: how the path and its velocity depend on where a motion starts."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from regression_node.control.motion.alignment import Alignment, velocities_along
from regression_node.control.motion.demonstration import arc_length, size_of
from regression_node.control.motion.space import Space
from regression_node.models.base import Regressor

# Lengths are shares of the size, the diagonal of the demonstrations' bounding box.
_START_REGION = 0.15  # the start is preferred to a later part of the path by this margin
_EARLIER_BRANCH = 0.05  # and any other earlier part by this one
_FADE_LENGTH = 0.5  # of path, over which an offset at the start falls to 1/e
_ASSUMED_SPREAD = 0.03  # between demonstrations, while there are too few to show it
_ROWS_PER_DEMONSTRATION = 30


@dataclass(frozen=True)
class Route:
    """One run's way to the goal. The variances are (knots, offsets)."""

    path: np.ndarray  # (knots, columns)
    entry: int  # the knot at which the robot joins it
    position_variance: np.ndarray
    velocity_variance: np.ndarray
    velocity_epistemic: np.ndarray


class Shape:
    """The mean demonstration, and a regression of each demonstration's departure from it."""

    def __init__(self, alignment: Alignment, space: Space, regressor: Regressor) -> None:
        self.alignment, self.space, self.regressor = alignment, space, regressor
        paths = alignment.paths
        self.mean = space.normalised(paths.mean(axis=0))
        self.size = size_of(space.embed(np.vstack(paths)))
        self._arc = np.mean([arc_length(space.embed(path)) for path in paths], axis=0)
        offsets = np.array([space.difference(path, self.mean) for path in paths])
        self._starts = offsets[:, 0]
        self._fade = self._fade_from(0)
        self._departures = (
            offsets - self._fade * self._starts[:, None] - self._fade_to_goal() * offsets[:, -1:]
        )
        intervals = np.full(len(self.mean) - 1, alignment.interval)
        self.velocity = velocities_along(self.mean, intervals, space)
        self._widest = space.lengths(self._departures).max(axis=0)
        self._position_spread = _spread(space.lengths(self._departures))
        self._velocity_spread = _spread(space.lengths(alignment.velocities - self.velocity))

    def fit(self) -> None:
        phases = self.alignment.phases
        wanted = (np.arange(_ROWS_PER_DEMONSTRATION) + 0.5) / _ROWS_PER_DEMONSTRATION
        knots = np.searchsorted(phases, wanted)
        targets = np.concatenate(
            [
                self._departures / self._position_spread,
                (self.alignment.velocities - self.velocity) / self._velocity_spread,
            ],
            axis=2,
        )
        inputs = np.vstack([self._inputs(start)[knots] for start in self._starts])
        groups = np.repeat(np.arange(len(self._starts)), len(knots))
        self.regressor.fit(inputs, np.vstack(targets[:, knots]), groups)

    def route(self, position: np.ndarray) -> Route:
        space = self.space
        entry, nearest = self._entry(position)
        start = space.difference(position, self.mean[0]) if entry == 0 else self._starts[nearest]
        start = np.clip(start, self._starts.min(axis=0), self._starts.max(axis=0))
        prediction = self.regressor.predict_distribution(self._inputs(start))
        width = len(start)
        departure = prediction.mean[:, :width] * self._position_spread
        departure *= np.minimum(1, self._widest / (space.lengths(departure) + 1e-300))[:, None]
        path = space.shift(self.mean, self._fade * start + departure)

        remainder = space.difference(position, path[entry])
        remainder /= max(1.0, space.length(remainder) / (_START_REGION * self.size))
        path = space.shift(path, self._fade_from(entry) * remainder)

        count = len(self._starts)
        # Departures from their own mean are smaller than those of a new demonstration.
        inflation = (count + 1) / max(count - 1, 1)
        assumed = (_ASSUMED_SPREAD * self.size / count / space.weights) ** 2 / width
        assumed_velocity = assumed * (np.pi / (self.alignment.interval * len(path))) ** 2
        velocity_scale = inflation * self._velocity_spread**2
        return Route(
            path,
            entry,
            inflation * self._position_spread**2 * prediction.variance[:, :width] + assumed,
            velocity_scale * prediction.variance[:, width:] + assumed_velocity,
            velocity_scale * prediction.epistemic[:, width:] + assumed_velocity,
        )

    def _inputs(self, start: np.ndarray) -> np.ndarray:
        phases = self.alignment.phases
        return np.column_stack([phases, np.tile(start, (len(phases), 1))])

    def _entry(self, position: np.ndarray) -> tuple[int, int]:
        """The knot at which to join the motion, and the demonstration that is nearest there."""
        paths = self.alignment.paths
        distances = self.space.distances(np.vstack(paths), position).reshape(paths.shape[:2])
        nearest = distances.min(axis=0)
        knot = 0
        if nearest[0] > nearest.min() + _START_REGION * self.size:
            near = np.append(nearest <= nearest.min() + _EARLIER_BRANCH * self.size, False)
            first = int(near.argmax())
            knot = first + int(nearest[first : first + near[first:].argmin()].argmin())
        return knot, int(distances[:, knot].argmin())

    def _fade_from(self, knot: int) -> np.ndarray:
        """(knots, 1): 1 at `knot`, falling away on both sides, and 0 at the goal."""
        ahead = self._arc[-1] - self._arc
        remaining = np.minimum(1.0, ahead / (ahead[knot] + 1e-300))
        fade = np.exp(-np.abs(ahead - ahead[knot]) / (_FADE_LENGTH * self.size))
        return (remaining * fade)[:, None]

    def _fade_to_goal(self) -> np.ndarray:
        fade = np.exp((self._arc - self._arc[-1]) / (_FADE_LENGTH * self.size))
        return (self._arc / self._arc[-1] * fade)[:, None]


def _spread(lengths: np.ndarray) -> np.ndarray:
    """(knots, 1): the root mean square over the demonstrations."""
    return np.sqrt(np.mean(lengths**2, axis=0))[:, None] + 1e-9
