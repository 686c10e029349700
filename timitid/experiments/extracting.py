"""`extract_corpus`: a corpus's features as a file for other tools."""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from timitid.audio.degrade import CLEAN
from timitid.corpora.reading import CorpusSource, read_corpus
from timitid.errors import TimitidError
from timitid.experiments import folder as run_folder
from timitid.experiments.gathering import Gathering
from timitid.experiments.grid import expand, salt_of
from timitid.experiments.keys import code_version, key
from timitid.experiments.workers import connect
from timitid.features import FEATURES
from timitid.paths import AnyPath, expanded, stamp
from timitid.settings import look_up
from timitid.store import vectors
from timitid.store.atomic import replacing, write_atomically
from timitid.text import itemised, log, some


def extract_corpus(
    corpus: CorpusSource,
    out: AnyPath,
    *,
    features: str = "mfcc",
    label: str | None = None,
    task: str | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> pd.DataFrame:
    """Write each utterance's features, as a sweep makes them, under the utterance's name.

    Parameters
    ----------
    corpus : path or DataFrame
    out : path
        A .h5, .npz or .ark file. The front end's settings go beside it, in `out`.json.
    features : str
        A name in `FEATURES`, whose `settings` may follow.
    label, task, jobs, scheduler
        As for `sweep`.

    Returns
    -------
    DataFrame
        Each utterance's `name`, its count of `vectors`, and the `problem` of any that is left out.

    Examples
    --------
    >>> written = timitid.extract_corpus("voices", "voices.ark", features="lsf")
    """
    path, kind = expanded(out).absolute(), look_up(FEATURES, features, "feature set")
    path = path.with_suffix(".ark") if path.suffix == ".scp" else path
    if not (write := vectors.WRITERS.get(path.suffix.lower())):
        raise TimitidError(f"{out} must end in one of {some(vectors.WRITERS)}.")
    if kind.learns or not kind.heard:
        raise TimitidError(f"{kind.name} is no front end of its own, so it cannot be extracted.")
    kind.of(settings)  # which names any that is not its setting
    found = read_corpus(corpus, label, task, labelled=False)
    spans = found.table[["path", "start", "end", "channel"]].assign(name=found.names)
    found = found.only(np.flatnonzero(~spans.duplicated()))
    if len(twice := (names := pd.Series(found.names))[names.duplicated()]):
        raise TimitidError(f"Different utterances have the same name: {some(twice)}.")
    grid = {"model": kind.usual_model or "vq", "size": 1, "features": kind.name}
    (cell,), *_ = expand([grid | {name: [value] for name, value in settings.items()}], found)
    stamps = list(map(stamp, found.table["path"]))
    made = key(cell.recipe.features, spans.to_csv(), stamps, salt_of([cell]))
    note, work = (path.with_name(f"{path.name}.{end}") for end in ("json", "unfinished"))
    index = [path.with_suffix(".scp")] if path.suffix == ".ark" else []
    before = _own_note(note, [path, *index])
    if before.get("key") == made and before["files"] == _marks([path, *index]):
        log.info("Stored already.")
        return pd.DataFrame(before["utterances"])

    with run_folder.claim(work) as mark, connect(jobs, scheduler, [mark]) as workers:
        gathering = Gathering(found, [cell], {}, work / "features", 0, workers)
        gathering.extract(np.zeros(len(names), bool))
        front_end, counts = gathering.cells[0].recipe.features, np.zeros(len(names), int)

        def named() -> Iterator[tuple[str, np.ndarray]]:
            for row, own in gathering.vectors((front_end, CLEAN)):
                counts[row] = len(own) if front_end.framed else 1
                yield found.names[row], own if front_end.framed else front_end.pooled(own)
            if not counts.any():
                raise TimitidError(f"No recording of {found.name} gives a vector.")

        about = {"timitid": code_version(), "features": front_end.name} | front_end.values()
        about |= front_end.state()[0]
        write_atomically(note, json.dumps(about).encode())  # from now on the files are ours
        with replacing(path) as file:
            text = write(file, named(), path, about)
        for each in index:
            write_atomically(each, str(text).encode(errors="surrogateescape"))
        causes = zip(gathering.problems, counts, strict=True)
        problems = [cause or ("" if count else "too little speech") for cause, count in causes]
        table = {"name": found.names, "vectors": counts.tolist(), "problem": problems}
        about |= {"key": made, "files": _marks([path, *index]), "utterances": table}
        write_atomically(note, json.dumps(about).encode())
    shutil.rmtree(work, ignore_errors=True)
    for said in gathering.notes:
        log.warning("%s", said)
    if bad := [f"{n} ({cause})" for n, cause in zip(found.names, problems, strict=True) if cause]:
        log.warning("Left out as unusable: %s.", itemised(bad))
    return pd.DataFrame(table)


def _marks(files: list[Path]) -> list[list[int]]:
    return [list(stamp(each)[:2]) for each in files]


def _own_note(note: Path, files: list[Path]) -> dict[str, Any]:
    """What was written here before. Any other file in the way is the user's."""
    try:
        about = json.loads(note.read_bytes())
        about = about if about["timitid"] else {}
    except OSError, ValueError, LookupError, TypeError:
        about = {}
    marks = zip(files, about.get("files", _marks(files)), _marks(files), strict=False)
    changed = [file for file, then, now in marks if now not in (then, [0, 0])]
    if taken := changed if about else [each for each in (*files, note) if each.exists()]:
        raise TimitidError(
            f"{taken[0]} was not written by `extract`, or has changed since: choose another --out."
        )
    return about
