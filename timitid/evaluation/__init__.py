"""Metrics, intervals and tests: pure functions of stored scores."""
