"""Teach a robot by showing it: regressors with an honest variance, and motions that arrive."""

from regression_node.control.motion import Motion
from regression_node.errors import ConfigError, DataError, RegressionNodeError, StorageError
from regression_node.loading import load
from regression_node.models import GMR, GPR, SVR, Auto, BayesianLinear, Prediction, Ridge, Robust

__all__ = [
    "GMR",
    "GPR",
    "SVR",
    "Auto",
    "BayesianLinear",
    "ConfigError",
    "DataError",
    "Motion",
    "Prediction",
    "RegressionNodeError",
    "Ridge",
    "Robust",
    "StorageError",
    "load",
]
