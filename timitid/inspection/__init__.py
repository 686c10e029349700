"""A look inside a run, a model, a cell's scores or a recording."""
