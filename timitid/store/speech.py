"""The speech that some models need to be fitted again: a file of its own, beside the model's."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

from timitid.errors import StoreError, TimitidError
from timitid.store import container

type Samples = dict[str, np.ndarray]  # by a key of the chunk, which names nobody


def path_of(model: Path) -> Path:
    real = Path(os.path.realpath(model))
    return real.with_name(f"{real.name.removesuffix('.h5')}.recorded-speech.h5")


def read(model: Path) -> Samples:
    """Nothing, if there is no such file."""
    if not (path := path_of(model)).exists():
        return {}
    found: Samples = {}
    for own in container.read(path, "speech")[1].values():
        found |= zip(own["key"], np.split(own["samples"], own["length"].cumsum()[:-1]), strict=True)
    return found


@contextmanager
def replacing(model: Path, samples: Samples) -> Iterator[None]:
    """Around the writing of `model`. Whenever that stops, the model on disk has all its speech."""
    path = path_of(model)
    try:
        before = read(model)
    except StoreError as error:
        if samples:
            raise TimitidError(f"{error} Move it, to make room for the model's speech.") from error
        before = {}
    if added := samples.keys() - before.keys():
        _write(path, before | samples)
    try:
        yield
    except TimitidError:
        with suppress(TimitidError):
            _write(path, before) if added else None
        raise
    if before.keys() - samples.keys():
        _write(path, samples)
    _partial(path).unlink(missing_ok=True)


def _partial(path: Path) -> Path:
    """Plainly named, since a killed writer leaves it."""
    return path.with_name(f"{path.name}.partial")


def _write(path: Path, samples: Samples) -> None:
    arrays = {}
    for dtype in sorted({str(each.dtype) for each in samples.values()}):
        keys = sorted(key for key, each in samples.items() if each.dtype == dtype)
        parts = [samples[key] for key in keys]
        own = {"key": np.array(keys, object), "length": np.array(list(map(len, parts)))}
        arrays[dtype] = own | {"samples": np.concatenate(parts)}
    if arrays:
        container.write(path, "speech", {}, arrays, private=_partial(path))
    else:
        path.unlink(missing_ok=True)
