"""Enrol voices in a model file, and name new recordings by it."""
