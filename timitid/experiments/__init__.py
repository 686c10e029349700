"""Sweeps: expand a grid, share work between its cells, hand that to workers, and resume."""
