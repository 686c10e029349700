"""Users' files of vectors, by utterance: HDF5, NumPy, and Kaldi's archives.

Only numbers are read. kaldiio's own loaders would also unpickle objects and run commands.
"""

import io
import json
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import cache, lru_cache
from pathlib import Path
from typing import BinaryIO

import h5py
import numpy as np

from timitid.errors import TimitidError
from timitid.paths import read_text, stamp
from timitid.store.container import Header, add_dataset, datasets_of
from timitid.text import printable, some

type Named = Iterable[tuple[str, np.ndarray]]

_LOCATION = re.compile(r"(.*?)(?::(\d+))?(?:\[(\d+):(\d+)\])?")  # file:offset[first:last]


def is_file(path: Path) -> bool:
    return path.suffix.lower() in READERS and path.name != "wav.scp" and path.is_file()


def read(path: Path) -> dict[str, np.ndarray]:
    """Each name's vector or matrix. The last file that was read is kept until `forget`."""
    return _read(path, stamp(path))


@lru_cache(maxsize=1)
def _read(path: Path, _stamp: object) -> dict[str, np.ndarray]:
    if not (reader := READERS.get(path.suffix.lower())):
        raise TimitidError(f"{path} is not a file of vectors: give {some(READERS, 9)}.")
    if not path.is_file():
        raise TimitidError(f"{path} does not exist.")
    try:
        named = _rows(list(reader(path)))
    except TimitidError, MemoryError:
        raise
    except Exception as error:  # none of these libraries has one error for a damaged file
        raise TimitidError(f"{path} is damaged, or holds something other than numbers.") from error
    found: dict[str, np.ndarray] = {}
    twice = [n for n, a in named if (b := found.setdefault(n, a)) is not a and _differ(a, b)]
    if twice or not found:
        cause = f"has different vectors under one name: {some(twice)}" if twice else "is empty"
        raise TimitidError(f"{path} {cause}.")
    return found


forget = _read.cache_clear


def _differ(one: np.ndarray, other: np.ndarray) -> bool:
    return not np.array_equal(one, other)


def _rows(named: list[tuple[str, np.ndarray]]) -> list[tuple[str, np.ndarray]]:
    """A file may also be a table: an array of names, and a matrix with a row for each."""
    if not (texts := {name: array for name, array in named if array.dtype.kind in "SUO"}):
        return named
    about = re.compile("name|utt|key|path|file|^ids?$", re.IGNORECASE)
    lists = [array for name, array in texts.items() if len(texts) == 1 or about.search(name)]
    matrices = [array for name, array in named if name not in texts and array.ndim > 1]
    if not lists or len(matrices) != 1 or lists[0].shape != matrices[0].shape[:1]:
        raise TimitidError(
            "A table of vectors needs an array `names`, and one matrix with a row for each."
        )
    names = (name.decode() if isinstance(name, bytes) else name for name in lists[0].tolist())
    return list(zip(names, matrices[0], strict=True))


def _read_hdf5(path: Path) -> Named:
    with h5py.File(path, "r", locking=False) as file:
        return datasets_of(file, floats=np.float32).items()


def _read_npz(path: Path) -> Named:
    """Arrays of one shape share a header, and parsing that is most of `np.load`'s time."""
    like: dict[bytes, np.ndarray] = {}
    with zipfile.ZipFile(path) as archive:
        for member in archive.infolist():
            content = archive.read(member)
            header = content[: content.index(b"\n", 10) + 1]
            if (model := like.get(header)) is not None and model.flags.c_contiguous:
                array = np.frombuffer(content, model.dtype, offset=len(header)).reshape(model.shape)
            elif b"'|O'" in header:
                raise TimitidError(
                    f"{path} holds pickled objects, which timitid never loads. Save names as "
                    "np.array(names, dtype=str), and vectors as numbers."
                )
            else:
                array = like[header] = np.lib.format.read_array(io.BytesIO(content))
            yield member.filename.removesuffix(".npy"), array


def _read_ark(path: Path) -> Named:
    from kaldiio.matio import read_token

    with path.open("rb") as file:
        while name := (read_token(file) or "").strip():
            yield name, _kaldi_array(file)


def _read_scp(path: Path) -> Named:
    @cache
    def opened(name: str) -> BinaryIO:
        """Kaldi's paths start at the recipe's folder, or on another machine."""
        places = [*(folder / name for folder in path.parents), path.with_name(Path(name).name)]
        if not (found := next(filter(Path.is_file, [*places, Path(name)]), None)):
            raise TimitidError(f"{path} names {printable(name)}, which cannot be found.")
        return stack.enter_context(found.open("rb"))

    with ExitStack() as stack:
        for line in filter(str.strip, read_text(path).splitlines()):
            name, entry = line.strip().split(maxsplit=1)
            if "|" in (entry[0], entry[-1]):
                raise TimitidError(
                    f"{path} gives a command for {printable(name)}, and timitid runs none: write "
                    "its output to an archive first."
                )
            archive, offset, first, last = _LOCATION.fullmatch(entry).groups()  # type: ignore[union-attr]
            (file := opened(archive)).seek(int(offset or 0))
            array = _kaldi_array(file)
            yield name, array[int(first) : int(last) + 1] if first else array


def _kaldi_array(file: BinaryIO) -> np.ndarray:
    from kaldiio.matio import read_matrix_or_vector

    file.seek(-len(start := file.read(2)), io.SEEK_CUR)
    if start == b"\0B":
        return read_matrix_or_vector(file)
    lines = [file.readline().lstrip()]  # kaldiio would take text that starts with 0 for integers
    if not lines[0].startswith(b"["):
        raise ValueError("neither a binary nor a text matrix")
    while b"]" not in lines[-1]:
        lines.append(next(file))
    rows = [numbers for line in lines if (numbers := line.strip(b"[] \r\n").split())]
    return np.array(rows if lines[1:] else rows[0], np.float32)


def _write_hdf5(file: BinaryIO, named: Named, _: Path, about: Header) -> None:
    with h5py.File(file, "w") as out:
        out.attrs.update(about)
        for name, array in named:
            add_dataset(out, name, array)


def _write_npz(file: BinaryIO, named: Named, _: Path, about: Header) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        archive.comment = json.dumps(about).encode()
        for name, array in named:
            with archive.open(f"{printable(name)}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array)


def _write_ark(file: BinaryIO, named: Named, path: Path, _: Header) -> str:
    """Returns the text of its index."""
    from kaldiio.matio import write_array

    def lines() -> Iterator[str]:
        for name, array in named:
            file.write(f"{(key := one_word(name))} ".encode())
            yield f"{key} {path}:{file.tell()}\n"
            write_array(file, array)

    return "".join(lines())


def one_word(name: str) -> str:
    """A name as Kaldi's files can hold it."""
    return printable(name).replace(" ", "%20")


READERS: dict[str, Callable[[Path], Named]] = {
    ".h5": _read_hdf5,
    ".hdf5": _read_hdf5,
    ".npz": _read_npz,
    ".ark": _read_ark,
    ".scp": _read_scp,
}
WRITERS: dict[str, Callable[[BinaryIO, Named, Path, Header], str | None]] = {
    ".h5": _write_hdf5,
    ".hdf5": _write_hdf5,
    ".npz": _write_npz,
    ".ark": _write_ark,
}
