"""A run's folder: one run uses it at a time, and nothing that it holds is ever lost."""

import os
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from itertools import count
from pathlib import Path

import filelock

from timitid.corpora.reading import Corpus
from timitid.errors import StoreError, TimitidError, trying
from timitid.store import work
from timitid.store.atomic import PARTIAL_SUFFIX, write_atomically
from timitid.store.ownership import LEDGER, foreign, write_own
from timitid.store.run import INDEX, Run, kaldi_file, model_file, scores_file
from timitid.text import counted, log

INPUTS = ("split.csv", "config.toml")
REPORTS = ("results.csv", "trials.csv", "groups.csv", "report.md", "report.html")
EARLIER = "earlier"
_MARK = ".timitid-run"
_FOLDERS = ("models", "scores", work.FEATURES, work.PARTS)


def check_outside(folder: Path, corpus: Corpus, source: Path | None) -> None:
    """A corpus is its folder or, for a manifest, the folders below it that hold its recordings."""
    holders, root = set(map(os.path.dirname, corpus.table["path"].tolist())), f"{corpus.root}"
    below = (h[len(root) + 1 :] for h in holders if h.startswith(root + os.sep))
    holders |= {os.path.join(root, each.partition(os.sep)[0]) for each in below}  # noqa: PTH118
    if corpus.layout in ("manifest", "vectors") and root in holders:
        holders.remove(root)  # nothing searches it, and the default folder is below it
    elif source and source.is_dir():
        holders.add(str(source.resolve()))
    if holders & set(map(str, [folder, *folder.parents, *(folder / name for name in _FOLDERS)])):
        raise TimitidError(f"{folder} is within the corpus: choose another folder with --out.")


@contextmanager
def claim(folder: Path) -> Iterator[str]:
    """Lock the folder, unless it has somebody else's files where ours go. Yields its mark."""
    try:
        if not ((folder / _MARK).exists() or _earlier_run(folder)):
            taken = foreign(folder, [*INPUTS, *REPORTS])
            taken += [name for name in (INDEX, *_FOLDERS, EARLIER) if (folder / name).exists()]
            if taken:
                raise TimitidError(
                    f"{folder / taken[0]} was not written by timitid: choose another folder "
                    "with --out."
                )
        folder.mkdir(parents=True, exist_ok=True)
        (folder / _MARK).touch()
        lock = filelock.FileLock(folder / f"{_MARK}.lock")
        lock.acquire(blocking=False)
    except filelock.Timeout as error:
        raise TimitidError(f"Another run is using {folder}.") from error
    except OSError as error:
        raise TimitidError(f"Cannot write to {folder}: {error.strerror}.") from error
    try:
        yield str(folder / _MARK)
    finally:
        lock.release()


def begin(run: Run, stored: Collection[str], inputs: dict[str, str]) -> None:
    """Write the index and inputs. `stored` is the files of `run` that are there already, whole."""
    _make_room(run, stored)
    run.save()
    texts = (inputs | {"config.toml": run.config}).items()
    write_own(run.folder, {name: text.encode(errors="backslashreplace") for name, text in texts})
    if kept := sum(scores_file(name) in stored for name in run.cells):
        log.info("Stored already: %d of %s.", kept, counted(len(run.cells), "cell"))


def _make_room(run: Run, stored: Collection[str]) -> None:
    """Move to `earlier/` a different experiment, and whatever else is where `run` will write."""
    folder, copied = run.folder, []
    moved = [*foreign(folder, [*INPUTS, *REPORTS]), *(n for n in _files(run) if n not in stored)]
    if not (before := _earlier_run(folder)):
        moved.append(INDEX)
    elif before.finished().cells.items() - run.cells.items():
        copied = [LEDGER, *(name for name in _files(before) if name in stored)]
        moved += [*(n for n in _files(before) if n not in stored), *INPUTS, *REPORTS, INDEX]
    moved = [name for name in dict.fromkeys(moved) if (folder / name).exists()]
    if not moved:
        return
    places = (folder / EARLIER / str(number) for number in count(1))
    # One that has this mark was being filled when a run was killed.
    place = next(p for p in places if not p.exists() or (p / _MARK).exists())
    write_atomically(place / _MARK, b"")
    for name in copied:
        if (folder / name).exists():
            write_atomically(place / name, (folder / name).read_bytes())
    for name in moved:
        _move(folder / name, place / name)
    (place / _MARK).unlink()
    log.info("Moved what this run would replace to %s.", place)


def tidy(folder: Path, blocks: Collection[str]) -> None:
    """Delete our parts, what a killed writer left, and features of audio that is no longer used."""
    for place in (folder, *(folder / name for name in _FOLDERS)):
        for path in place.glob("*"):
            spent = place.name in (work.PARTS, work.FEATURES) and path.name[:32] not in blocks
            if path.name.endswith(PARTIAL_SUFFIX) or (spent and work.NAME.fullmatch(path.name)):
                path.unlink(missing_ok=True)
    with suppress(OSError):
        (folder / work.PARTS).rmdir()


def _earlier_run(folder: Path) -> Run | None:
    try:
        return Run.load(folder)
    except StoreError:
        return None


def _files(run: Run) -> list[str]:
    models = dict.fromkeys(name for names in run.models.values() for name in names)
    texts = map(kaldi_file, run.cells if run.priors else ())
    return [*map(model_file, models), *map(scores_file, run.cells), *texts]


def _move(source: Path, target: Path) -> None:
    with trying(f"move {source}"):
        while target.exists():
            target = target.with_name(f"{target.name}.again")
        target.parent.mkdir(exist_ok=True)
        source.rename(target)
