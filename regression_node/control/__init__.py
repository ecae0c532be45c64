"""From a prediction to a safe command, and the motion policy."""
