"""Distances between sets of points, and subsets that cover them."""

from __future__ import annotations

import numpy as np


def squared_distances(A: np.ndarray, B: np.ndarray) -> np.ndarray:
    """(len(A), len(B)), never negative."""
    distances = A @ (-2 * B.T)
    distances += np.einsum("ij,ij->i", A, A)[:, None]
    distances += np.einsum("ij,ij->i", B, B)
    return np.maximum(distances, 0, out=distances)


def farthest_points(points: np.ndarray, most: int, enough: float = 0.0) -> tuple[np.ndarray, float]:
    """Pick the point farthest from those picked, until there are `most` or all lie within `enough`.

    Returns their indices, and the distance within which every point has one (Gonzalez, 1985).
    """
    columns = np.ascontiguousarray(points.T)
    half_norms = 0.5 * np.einsum("ij,ij->i", points, points)
    nearest = np.full(len(points), np.inf)  # half the squared distance
    chosen = [int(half_norms.argmin())]
    while True:
        distances = half_norms - points[chosen[-1]].dot(columns)
        distances += half_norms[chosen[-1]]
        np.minimum(nearest, distances, out=nearest)
        nearest[chosen[-1]] = 0.0
        farthest = int(nearest.argmax())
        radius = (2 * nearest.item(farthest)) ** 0.5
        if len(chosen) == most or radius <= enough:
            return np.array(chosen), radius
        chosen.append(farthest)
