"""The errors that are a user's to mend. Each message is a sentence that names the cause."""

from collections.abc import Iterator
from contextlib import contextmanager


class TimitidError(Exception):
    """The root of every error that timitid raises on purpose."""


class AudioError(TimitidError):
    """A recording cannot be used. The message gives the cause, without the file's name."""


class StoreError(TimitidError):
    """A stored file is missing, damaged, of another kind, or from a newer timitid."""


class NetworkError(TimitidError):
    """A pretrained network cannot be had, or cannot be used."""


@contextmanager
def trying(action: str, kind: type[TimitidError] = TimitidError) -> Iterator[None]:
    """Turn an `OSError` into "Cannot `action`", with its cause."""
    try:
        yield
    except OSError as error:
        raise kind(f"Cannot {action}: {error.strerror}.") from error
