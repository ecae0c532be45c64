"""The regressors, behind one contract."""

from __future__ import annotations

from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

from regression_node.errors import StorageError
from regression_node.models.base import Prediction, Regressor

_CLASS_NAMES = {
    "auto": "Auto",
    "gmr": "GMR",
    "gpr": "GPR",
    "svr": "SVR",
    "ridge": "Ridge",
    "bayesian_linear": "BayesianLinear",
    "robust": "Robust",
}
REGRESSORS: dict[str, type[Regressor]] = {
    key: getattr(import_module(f"{__name__}.{key}"), name)
    for key, name in _CLASS_NAMES.items()
    if find_spec(f"{__name__}.{key}")
}
globals().update({cls.__name__: cls for cls in REGRESSORS.values()})

__all__ = ["REGRESSORS", "Prediction", "Regressor", "regressor_from_state"]


def regressor_from_state(state: dict[str, Any]) -> Regressor:
    """The inverse of `Regressor.to_state`. A state that cannot predict is refused here."""
    try:
        if state["family"] not in REGRESSORS:
            raise ValueError(f"this release has no regressor {state['family']!r}")
        regressor = REGRESSORS[state["family"]](**state["arguments"])
        regressor.check_hyperparameters()
        regressor._restore(state)
        probe = regressor.predict_one(regressor._fitted.x_scaler.offset)
        if not (np.isfinite(np.hstack(probe)).all() and (probe.variance > 0).all()):
            raise ValueError("its predictions are not finite")
    except (KeyError, IndexError, TypeError, ValueError, AttributeError, ArithmeticError) as error:
        reason = f"it lacks {error}" if isinstance(error, KeyError) else str(error).split("\n")[0]
        raise StorageError(f"the stored model is unusable ({reason}); fit it again") from error
    return regressor
