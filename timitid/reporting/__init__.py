"""Metrics, tables and figures, all computed from stored scores."""
