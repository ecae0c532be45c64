"""Teach a robot by showing it."""
