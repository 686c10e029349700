"""Keys that change whenever a result could, so that a stale one is never reused."""

import hashlib
from functools import cache
from itertools import chain
from pathlib import Path

import timitid

_COMPUTING = ("audio", "kernels", "features", "models", "pipeline", "experiments")


def key(*parts: object) -> str:
    """`parts` must have a `repr` that holds all of them: no arrays."""
    return hashlib.sha256(repr((code_version(), parts)).encode()).hexdigest()[:32]


@cache
def code_version() -> str:
    """The version, with a digest of the sources that results depend on."""
    digest, package = hashlib.sha256(), Path(timitid.__file__).parent
    for folder in _COMPUTING:
        for source in sorted(chain(*map((package / folder).rglob, ("*.py", "*.toml", "*.json")))):
            digest.update(source.read_text("utf-8").encode())  # the same with any line ending
    return f"{timitid.__version__}+{digest.hexdigest()[:12]}"
