"""What the regressor learns: how a demonstration departs from the mean one, given its start.

A handful of demonstrations cannot show how every axis of the start bears on every axis of the
path. So one row describes one axis at one phase, and the axes share what they have in common.

    inputs   the phase; the start's offset on this axis; the bend of demonstrations that started
             nearby; how the path would move if it swung about the goal to meet the start; and
             the start's offset again, in a column of the axis's own
    outputs  the bend of the path, and the departure of the velocity

Each row is also given mirrored, since an opposite start most plainly means an opposite bend.
Stored models depend on this layout.
"""

from __future__ import annotations

from functools import cached_property

import numpy as np
from scipy.interpolate import CubicSpline
from scipy.ndimage import gaussian_filter1d
from scipy.spatial.distance import cdist

from regression_node.models.base import Regressor

_LEARNED_PHASES, _PREDICTED_PHASES = 12, 25
_LATEST = 100  # demonstrations give rows; all of them make up the mean
_NEIGHBOURS_NOISE = 0.5  # how much of a neighbour's bend is chance, against 1 for its start
_SMOOTHING = 0.015  # of the knots
_SHORTEST_RADIUS = 0.3  # of the longest; a start beside the goal must not swing the whole path


class Departures:
    """`starts` is (demonstrations, axes); `bends` and `velocities` add knots in the middle.

    `radii` is (knots, axes), from the goal to the mean path.
    """

    def __init__(
        self,
        regressor: Regressor,
        phases: np.ndarray,
        radii: np.ndarray,
        starts: np.ndarray,
        bends: np.ndarray,
        velocities: np.ndarray,
    ) -> None:
        self._regressor, self._phases, self._radii = regressor, phases, radii
        self._starts = starts[-_LATEST:]
        both = np.stack([bends, velocities], axis=-1)[-_LATEST:]
        # The regressor sees every knot at the same scale, which also pins both ends of the path.
        squares = np.mean(both**2, axis=0) + 1e-24  # (knots, axes, 2)
        self._scale = np.sqrt(squares.mean(axis=1, keepdims=True))
        self._targets = both / self._scale
        self._widest = np.linalg.norm(bends, axis=2).max(axis=0)
        # Departures from their own mean are smaller than those of a new demonstration.
        inflation = (len(starts) + 1) / max(len(starts) - 1, 1)
        smooth = gaussian_filter1d(squares, _SMOOTHING * len(phases), axis=0, mode="nearest")
        self._variance_scale = inflation * smooth
        self._knots = np.searchsorted(phases, (np.arange(_LEARNED_PHASES) + 0.5) / _LEARNED_PHASES)
        self._predicted_knots = np.unique(
            np.searchsorted(phases, np.linspace(0.01, 0.99, _PREDICTED_PHASES))
        )
        self._follows_neighbours = self._neighbours_tell()

    def fit(self) -> None:
        knots, everyone = self._knots, np.arange(len(self._starts))
        inputs, outputs = [], []
        for own, start in enumerate(self._starts):
            # Its own bend must stay out of its inputs, as it will for a new start.
            rows = self._inputs(start, knots, np.delete(everyone, own))
            targets = self._targets[own, knots].reshape(-1, 2)
            inputs += [rows, _mirrored(rows)]
            outputs += [targets, -targets]
        groups = np.repeat(everyone, 2 * len(inputs[0]))
        self._regressor.fit(np.vstack(inputs), np.vstack(outputs), groups)

    def predict(self, start: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The (knots, axes) bend; the (knots, axes, outputs) variance and its epistemic part."""
        phases, knots = self._phases, self._predicted_knots
        inputs = self._inputs(start, knots, np.arange(len(self._starts)))
        prediction = self._regressor.predict_distribution(inputs)
        bend = CubicSpline(phases[knots], self._bend(start) + self._drift)(phases)
        bend *= self._scale[..., 0]
        # Whatever the regressor says, the path bends no farther than a demonstration did.
        bend *= np.minimum(1, self._widest / (np.linalg.norm(bend, axis=1) + 1e-300))[:, None]
        nearest = np.abs(phases[:, None] - phases[knots]).argmin(axis=1)
        variance, epistemic = (
            values.reshape(len(knots), -1, 2)[nearest] * self._variance_scale
            for values in (prediction.variance, prediction.epistemic)
        )
        return bend, variance, epistemic

    def _bend(self, start: np.ndarray) -> np.ndarray:
        """(predicted knots, axes), at the regressor's scale."""
        inputs = self._inputs(start, self._predicted_knots, np.arange(len(self._starts)))
        # The rows are symmetric but a fit is not quite, so its mirror image is a second opinion.
        means = self._regressor.predict(np.vstack([inputs, _mirrored(inputs)]))
        direct, mirrored = means[:, 0].reshape(2, -1, len(start))
        return (direct - mirrored) / 2

    @cached_property
    def _drift(self) -> np.ndarray:
        """People refine a motion as they repeat it, so the n-th demonstration counts n times.

        This is what that changes, in the part of the bends that their starts do not explain.
        """
        order = np.arange(1, len(self._starts) + 1)
        explained = [self._bend(start) for start in self._starts]
        unexplained = self._targets[..., 0][:, self._predicted_knots] - explained
        return np.average(unexplained, axis=0, weights=order) - unexplained.mean(axis=0)

    def _inputs(self, start: np.ndarray, knots: np.ndarray, known: np.ndarray) -> np.ndarray:
        """(knots × axes, 4 + axes), with the axes varying fastest."""
        own_columns = np.tile(np.diag(start), (len(knots), 1))
        return np.column_stack(
            [
                np.repeat(self._phases[knots], len(start)),
                own_columns.sum(axis=1),
                self._neighbours_bend(start, knots, known).ravel() * self._follows_neighbours,
                self._swing(start, knots).ravel(),
                own_columns,
            ]
        )

    def _swing(self, start: np.ndarray, knots: np.ndarray) -> np.ndarray:
        """(knots, axes): a small rotation, in the plane of the first radius and `start`."""
        first, radii = self._radii[0], self._radii[knots]
        squared = first @ first + _SHORTEST_RADIUS**2 * np.square(self._radii).sum(axis=1).max()
        return (np.outer(radii @ first, start) - np.outer(radii @ start, first)) / (
            squared + 1e-300
        )

    def _neighbours_tell(self) -> bool:
        """Whether the other demonstrations explain most of each one's bend.

        They do where different starts take different ways. Elsewhere that input is only noise.
        """
        everyone = np.arange(len(self._starts))
        guesses = [
            self._neighbours_bend(start, self._knots, np.delete(everyone, own))
            for own, start in enumerate(self._starts)
        ]
        bends = self._targets[..., 0][:, self._knots]
        return bool(np.square(bends - guesses).sum() < 0.5 * np.square(bends).sum())

    def _neighbours_bend(
        self, start: np.ndarray, knots: np.ndarray, known: np.ndarray
    ) -> np.ndarray:
        """Kernel ridge regression over the starts of the `known` demonstrations."""
        if len(known) < 2:
            return np.zeros((len(knots), len(start)))
        starts, bends = self._starts[known], self._targets[..., 0][np.ix_(known, knots)]
        spread = 2 * np.square(self._starts).sum(axis=1).mean() + 1e-24
        kernel = np.exp(-cdist(np.vstack([start, starts]), starts, "sqeuclidean") / spread)
        weights = np.linalg.solve(kernel[1:] + _NEIGHBOURS_NOISE * np.eye(len(known)), kernel[0])
        return np.tensordot(weights - weights.mean(), bends, axes=1)


def _mirrored(inputs: np.ndarray) -> np.ndarray:
    return np.column_stack([inputs[:, 0], -inputs[:, 1:]])
