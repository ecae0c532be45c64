"""Folds, search, calibration and metrics."""
