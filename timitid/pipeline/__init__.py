"""The one path from audio to a fitted model, which `sweep`, `train` and `fit` all take."""
