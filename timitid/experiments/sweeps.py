"""The public ways to run an experiment: `sweep`, `reproduce` and `demo`."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import pandas as pd

from timitid.corpora.reading import Corpus, CorpusSource, read_corpus
from timitid.corpora.timit import paper_selection
from timitid.errors import TimitidError
from timitid.experiments.config import Config, Table, listed, read_toml
from timitid.experiments.folder import check_outside
from timitid.experiments.running import run_experiment
from timitid.parallel import threads
from timitid.paths import AnyPath, expanded
from timitid.reporting.report import Report
from timitid.settings import look_up
from timitid.store import vectors

type Names = str | Iterable[str]

PAPERS = {path.stem: path for path in sorted(Path(__file__).with_name("papers").glob("*.toml"))}
DEMO_SPEAKERS = 24


def sweep(
    corpus: CorpusSource,
    *,
    model: Names | None = None,
    features: Names | None = None,
    size: int | str | Iterable[int] | None = None,
    condition: Names | None = None,
    label: str | None = None,
    trials: AnyPath | None = None,
    config: AnyPath | Mapping[str, Any] | None = None,
    out: AnyPath | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Report:
    """Train and test every combination of models, features, sizes, conditions and `settings`.

    Parameters
    ----------
    corpus : path or DataFrame
    model, features, size, condition, **settings : one value, or several
    label : str
        The column to identify. The settings `task`, `seed`, `folds` and `resplit` say what its
        labels are and how the corpus is split.
    trials : path
        A list of verification trials to run instead. With it go the settings `dev_trials`,
        `enrolments`, `scores`, `fuse`, `by`, `priors` and `background`.
    config : path or dict
        A TOML file, or the same as a dictionary. The other arguments override it.
    out : path
        The run's folder. What is finished there is not done again.
    jobs, scheduler
        How many threads to use, or else a Dask client or its scheduler's address.

    Examples
    --------
    >>> results = timitid.sweep("voices", model="vq", size=[16, 64]).results
    """
    table = config if isinstance(config, Mapping) else read_toml(config) if config else {}
    axes = {"model": model, "features": features, "size": size, "condition": condition}
    if not isinstance(corpus, pd.DataFrame) and vectors.is_file(path := expanded(corpus)):
        table = {"vectors": [str(path)], **table}
    stated = Config.of(table, settings | axes | {"label": label, "trials": trials})
    options = {"labelled": not stated.verification, "heard": stated.heard}
    try:
        if stated.verification:
            found = read_corpus(corpus, stated.label or "speaker", "people", **options)
        else:
            found = read_corpus(corpus, stated.label, stated.task, **options)
        return _run(corpus, found, stated, out, jobs, scheduler)
    finally:
        vectors.forget()


def reproduce(
    corpus: CorpusSource,
    *,
    paper: Names | None = None,
    out: AnyPath | None = None,
    jobs: int | None = None,
    scheduler: Any = None,
    **settings: Any,
) -> Report:
    """Run the experiments of `paper` ("afify", "nguyen" or both), with their figures alongside.

    A full TIMIT tree gives each paper its own speakers. The rest is as for `sweep`.
    """
    names = [str(name).lower() for name in listed("paper", paper or list(PAPERS))]
    grids = {name: read_toml(look_up(PAPERS, name, "paper")) for name in names}
    found = read_corpus(corpus, settings.get("label"), settings.get("task"))
    found = _as_in_papers(found, grids)
    stated = Config.of({"grid": list(grids.values())}, settings)
    return _run(corpus, found, stated, out, jobs, scheduler)


def demo(
    *,
    speakers: int = DEMO_SPEAKERS,
    seed: int = 0,
    out: AnyPath | None = None,
    jobs: int | None = None,
) -> Report:
    """Both papers' experiments on synthetic voices, which are kept in `out`/voices."""
    from timitid.corpora.synthetic import write_voices

    if speakers < 2:
        raise TimitidError("The demo needs at least two speakers.")
    with _folder(out) as folder:
        with threads(jobs):
            write_voices(folder / "voices", speakers, seed=seed)
        grids = [read_toml(path) for path in PAPERS.values()]
        config = {"grid": [{k: v for k, v in grid.items() if k != "paper"} for grid in grids]}
        return sweep(folder / "voices", config=config, out=folder, jobs=jobs)


def _as_in_papers(corpus: Corpus, grids: Mapping[str, Table]) -> Corpus:
    """Limit each grid to its paper's speakers, and the corpus to theirs, if it has them all."""
    selections = {name: paper_selection(corpus, name) for name in grids}
    chosen = {name: set(each.table["label"]) for name, each in selections.items() if each}
    for name, labels in chosen.items():
        grids[name]["labels"] = sorted(labels)
    table, notes = corpus.table, list(corpus.notes)
    if len(chosen) == len(grids):
        table = table[table["label"].isin(set().union(*chosen.values()))].reset_index(drop=True)
    for name, labels in chosen.items():
        notes.append(f"{grids[name]['title']} are repeated on their own {len(labels)} speakers.")
    if others := [grid["title"] for name, grid in grids.items() if name not in chosen]:
        notes.append(
            f"The figures of {' and of '.join(others)} beside ours come from other data: their own "
            "speakers of the full TIMIT corpus."
        )
    return replace(corpus, table=table, notes=notes)


def _run(
    source: CorpusSource,
    corpus: Corpus,
    config: Config,
    out: AnyPath | None,
    jobs: int | None,
    scheduler: Any,
) -> Report:
    if scheduler is not None and out is None:
        raise TimitidError("With a scheduler, out must name a folder that every worker can see.")
    with _folder(out) as folder:
        if out is not None:
            check_outside(
                folder, corpus, None if isinstance(source, pd.DataFrame) else expanded(source)
            )
        if config.verification:
            from timitid.experiments.verification import run_verification

            return run_verification(corpus, config, folder, jobs, scheduler)
        return run_experiment(corpus, config, folder, jobs, scheduler)


@contextmanager
def _folder(out: AnyPath | None) -> Iterator[Path]:
    if out is not None:
        yield expanded(out).resolve()
        return
    with TemporaryDirectory(prefix="timitid-", ignore_cleanup_errors=True) as temporary:
        yield Path(temporary)
