"""Tell who is speaking from untranscribed audio, and compare the ways of doing so."""

__version__ = "0.1.0"
