"""What is on disk as a table of utterances, and how that table is split for an experiment."""
