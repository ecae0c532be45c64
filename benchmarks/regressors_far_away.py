"""Draws what GPR, SVR and GMR predict far from their data."""

import argparse

import numpy as np
from matplotlib.figure import Figure

from regression_node import GMR, GPR, SVR

PANELS = {
    "GPR returns to its prior mean": GPR(prior_mean="constant", cv="shuffled"),
    "SVR returns to its bias": SVR(cv="shuffled"),
    "GMR follows the nearest trend": GMR(cv="shuffled"),
}


def draw() -> Figure:
    random = np.random.default_rng(0)
    x = random.uniform(0, 6, 200)
    y = np.sin(2 * x) + 0.3 * x + random.normal(0, 0.15, len(x))
    grid = np.linspace(-7, 13, 600)
    figure = Figure(figsize=(10, 3.8), layout="constrained")
    axes = figure.subplots(2, 3, sharex=True, sharey="row", height_ratios=[4, 1])
    for (title, model), (above, below) in zip(PANELS.items(), axes.T, strict=True):
        prediction = model.fit(x[:, None], y).predict_distribution(grid[:, None])
        mean, half_width = prediction.mean[:, 0], 1.96 * np.sqrt(prediction.variance[:, 0])
        above.plot(x, y, ".", color="0.3", markersize=2, label="data")
        above.plot(grid, mean, label="mean")
        above.fill_between(grid, mean - half_width, mean + half_width, alpha=0.2, label="95%")
        above.set(title=title, ylim=(-6, 8))
        below.plot(grid, prediction.confidence, color="C1")
        below.set(xlabel="x", xlim=grid[[0, -1]])
    axes[0, 0].set_ylabel("y")
    axes[0, 0].legend(loc="upper center", ncols=3, frameon=False)
    axes[1, 0].set_ylabel("confidence")
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("picture", help="the file to write")
    draw().savefig(parser.parse_args().picture, dpi=100)
