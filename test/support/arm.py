"""The inverse dynamics of a planar arm with a point mass at the end of each link."""

import numpy as np


def arm_rows(seconds, rate, *, payload=0.0, start=0.0, centre=0.0, joints=2, noise=0.02, seed=0):
    """X is (q, q̇, q̈) along a sum of sines about `centre`, and Y the noisy torques."""
    shape = np.random.default_rng(joints)
    speed, phase = shape.uniform(0.8, 3, (joints, 3)), shape.uniform(0, 6, (joints, 3))
    angle = speed * (start + np.arange(int(seconds * rate)) / rate)[:, None, None] + phase
    q = centre + 0.3 * np.sin(angle).sum(axis=2)
    qd = 0.3 * (speed * np.cos(angle)).sum(axis=2)
    qdd = -0.3 * (speed**2 * np.sin(angle)).sum(axis=2)
    links = 0.4 * np.exp(1j * q.cumsum(axis=1))
    masses = np.ones(joints) + payload * np.eye(joints)[-1]
    bending = 1j * qdd.cumsum(axis=1) - qd.cumsum(axis=1) ** 2
    forces = masses * ((links * bending).cumsum(axis=1) + 9.81j)
    moments = (links.conj() * forces[:, ::-1].cumsum(axis=1)[:, ::-1]).imag
    torque = moments[:, ::-1].cumsum(axis=1)[:, ::-1] + 0.3 * qd
    torque += np.random.default_rng(seed).normal(0, noise, torque.shape)
    return np.hstack([q, qd, qdd]), torque


def stream(model, X, Y, batch=25):
    """Predict each batch, then learn it. Returns the errors."""
    errors = []
    for start in range(0, len(X), batch):
        rows = slice(start, start + batch)
        errors.append(model.predict(X[rows]) - Y[rows])
        model.partial_fit(X[rows], Y[rows])
    return np.vstack(errors)
