"""Differences, interpolation and slopes that respect wrap-around and a quaternion's two signs."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Geometry:
    """Which columns of an array are not plain numbers."""

    angles: list[int]
    quaternions: list[slice]  # x, y, z, w


def wrap(angles: np.ndarray) -> np.ndarray:
    return (angles + np.pi) % (2 * np.pi) - np.pi


def rotation_between(start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """end · start⁻¹ for quaternions (..., 4): the shorter way, in the frame they are given in."""
    u, a = start[..., :3], start[..., 3:]
    v, b = end[..., :3], end[..., 3:]
    scalar = (start * end).sum(axis=-1, keepdims=True)
    turn = np.concatenate([a * v - b * u + np.cross(u, v), scalar], axis=-1)
    return turn * np.where(scalar < 0, -1.0, 1.0) / np.linalg.norm(turn, axis=-1, keepdims=True)


def displacement(start: np.ndarray, end: np.ndarray, geometry: Geometry) -> np.ndarray:
    """end - start. A quaternion's four columns become a rotation vector and a zero."""
    change = end - start
    if geometry.angles:
        change[..., geometry.angles] = wrap(change[..., geometry.angles])
    for columns in geometry.quaternions:
        turn = rotation_between(start[..., columns], end[..., columns])
        sine = np.linalg.norm(turn[..., :3], axis=-1, keepdims=True)
        turn *= 2 * np.arctan2(sine, turn[..., 3:]) / np.maximum(sine, 1e-300)
        turn[..., 3] = 0.0
        change[..., columns] = turn
    return change


def interpolate(
    start: np.ndarray, end: np.ndarray, fraction: np.ndarray, geometry: Geometry
) -> np.ndarray:
    """Rows between `start` and `end`. At a fraction of 0 they are `start`, whatever `end` holds."""
    share = fraction[:, None]
    change = end - start
    change[:, geometry.angles] = wrap(change[:, geometry.angles])
    between = start + share * change
    for columns in geometry.quaternions:
        first, second = start[:, columns], end[:, columns]
        second = second * np.where((first * second).sum(axis=1, keepdims=True) < 0, -1.0, 1.0)
        blend = first + share * (second - first)
        between[:, columns] = blend / np.linalg.norm(blend, axis=1, keepdims=True)
    return np.where(share > 0, between, start)


def slopes(offsets: np.ndarray, changes: np.ndarray, step: float) -> np.ndarray:
    """The slope at offset 0 of a least-squares parabola through each window: (rows, columns).

    offsets: (rows, window) seconds; changes: (rows, window, columns); step: the usual spacing.
    A parabola, unlike a line, has no lag in a window that is one-sided or unevenly filled.
    Samples that are not finite, or lie beyond a dropout, are left out. Under three give NaN.
    """
    used = abs(offsets) <= (offsets.shape[1] + 1.5) * step
    if not np.isfinite(changes.sum()):
        used &= np.isfinite(changes).all(axis=2)
        changes = np.where(used[:, :, None], changes, 0.0)
    count = used.sum(axis=1, keepdims=True)
    middle = (offsets * used).sum(axis=1, keepdims=True) / count
    # The first two polynomials that are orthogonal on these offsets.
    line = (offsets - middle) * used
    square = line * line
    spread = square.sum(axis=1, keepdims=True)
    skew = (square * line).sum(axis=1, keepdims=True) / spread
    bend = (square - skew * line - spread / count) * used
    weights = line / spread - bend * (2 * middle + skew) / (bend * bend).sum(axis=1, keepdims=True)
    # Samples that bunch together, as in a burst without stamps, would only amplify noise.
    sound = (count >= 3) & (abs(weights).sum(axis=1, keepdims=True) * step < 20)
    weights = np.where(sound, weights, np.nan)
    return (weights[:, None, :] @ changes)[:, 0]
