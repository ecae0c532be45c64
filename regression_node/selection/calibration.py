"""Scales a model's own variances so that they match its out-of-fold errors."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from scipy.stats import t as student

from regression_node.selection.metrics import Z_95
from regression_node.selection.search import Errors

VARIANCE_FLOOR = 1e-12  # as a share of the output's variance
# Epistemic factor over noise factor. The first is the model's own opinion, and wins a tie.
RATIOS = np.array([1.0, *np.logspace(-2, 4, 13)])


@dataclass(frozen=True)
class Calibration:
    """variance = noise_factor * noise + epistemic_factor * epistemic + floor; each (outputs,)."""

    noise_factor: np.ndarray
    epistemic_factor: np.ndarray
    floor: np.ndarray

    def variance(self, noise: np.ndarray, epistemic: np.ndarray) -> np.ndarray:
        return self.noise_factor * noise + self.epistemic_factor * epistemic + self.floor


def calibrate(errors: Errors, y_variance: np.ndarray) -> Calibration:
    """Likelihood sets the balance of the two variances, and the 95% quantile their size.

    Two factors are needed because a fold lies further from its training rows than most later
    queries will: with one, errors of extrapolation would be blamed on noise.
    """
    rows = len(errors.error)
    floor = VARIANCE_FLOOR * y_variance
    squared = errors.error**2 + floor
    deviances = []
    for ratio in RATIOS:
        variance = errors.noise + ratio * errors.epistemic + floor
        # Laplace's likelihood with its scale profiled out, which a few wild errors do not sway.
        size = np.sqrt(squared / variance).mean(axis=0)
        deviance = 2 * np.log(size) + np.log(variance).mean(axis=0)
        deviances.append(deviance + (0.002 + 1 / rows) * abs(np.log(ratio)))
    ratio = RATIOS[np.argmin(deviances, axis=0)]
    standardised = squared / (errors.noise + ratio * errors.epistemic + floor)
    factor = np.quantile(standardised, 0.95, axis=0) / Z_95**2
    if rows < 40:  # too few for that quantile, so fall back on Student's interval
        widening = (student.ppf(0.975, max(rows - 1, 1)) / Z_95) ** 2
        factor = np.maximum(factor, widening * standardised.mean(axis=0))
    return Calibration(factor, factor * ratio, floor)
