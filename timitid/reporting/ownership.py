"""Write into a user's folder without ever replacing the user's own work."""

import hashlib
from collections.abc import Collection, Mapping
from pathlib import Path

from timitid.errors import TimitidError
from timitid.store.atomic import write_atomically

# The digest of every file that timitid has written here. An edited file is the user's.
LEDGER = ".timitid-written"


def write_own(folder: Path, files: Mapping[str, bytes], replaceable: Collection[str] = ()) -> None:
    """Write all of `files` under `folder`, or none if one would replace somebody else's."""
    try:
        ledger = set((_read(folder / LEDGER) or b"").split())
        ledger.update(map(_digest, files.values()))
        for name in files:
            present = _read(folder / name)
            if present is not None and name not in replaceable and _digest(present) not in ledger:
                raise TimitidError(
                    f"{folder / name} was not written by timitid, or has been edited since: "
                    "move it, or choose another folder."
                )
    except OSError as error:
        raise TimitidError(f"Cannot write {error.filename}: {error.strerror}.") from error
    write_atomically(folder / LEDGER, b"\n".join(sorted(ledger)))
    for name, content in files.items():
        write_atomically(folder / name, content, sync=False)


def _read(path: Path) -> bytes | None:
    return path.read_bytes() if path.exists() else None


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
