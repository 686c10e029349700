"""Write into a user's folder without ever replacing the user's own work."""

import hashlib
from collections.abc import Iterable, Mapping
from pathlib import Path

from timitid.errors import TimitidError, trying
from timitid.store.atomic import write_atomically

# The digest of every file that timitid has written here. An edited file is the user's.
LEDGER = ".timitid-written"


def foreign(folder: Path, names: Iterable[str]) -> list[str]:
    """Those of the files that exist, and are not as timitid wrote them."""
    ledger = _ledger(folder)
    present = {name: _read(folder / name) for name in names}
    return [n for n, held in present.items() if held is not None and _digest(held) not in ledger]


def check_own(folder: Path, files: Mapping[str, bytes]) -> None:
    for name in foreign(folder, files):
        if _read(folder / name) != files[name]:
            raise TimitidError(
                f"{folder / name} was not written by timitid, or has been edited since: "
                "move it, or choose another folder."
            )


def write_own(folder: Path, files: Mapping[str, bytes]) -> None:
    """Write all of `files` under `folder`, or none if one would replace somebody else's."""
    check_own(folder, files)
    ledger = _ledger(folder).union(map(_digest, files.values()))
    write_atomically(folder / LEDGER, b"\n".join(sorted(ledger)))
    for name, content in files.items():
        write_atomically(folder / name, content, sync=False)


def _ledger(folder: Path) -> set[bytes]:
    return set((_read(folder / LEDGER) or b"").split())


def _read(path: Path) -> bytes | None:
    with trying(f"write {path}"):
        return path.read_bytes() if path.exists() else None


def _digest(content: bytes) -> bytes:
    return hashlib.sha256(content).hexdigest().encode()
