"""The regressors and their file format."""
