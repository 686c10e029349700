"""The commands that run experiments and report on them."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

import timitid
from timitid.cli.options import (
    Assignments,
    CorpusPath,
    Folds,
    Jobs,
    Label,
    Resplit,
    Seed,
    Settings,
    Task,
    keywords,
    show,
)
from timitid.text import counted, log, printable

_DEFAULT_PLACE = Path("reports")
_CONDITIONS = (
    "clean, white:SNR, noise:FILE:SNR, telephone, tempo:RATE, first:SECONDS, on test audio"
)

Out = Annotated[Path | None, Option(help="The run's folder.", show_default="reports/<corpus>")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
]
List = list[str] | None


def _names(choices: str, usual: str) -> Any:
    return Option(metavar="LIST", help=f"Any of {choices}.", show_default=usual)


def _trials(metavar: str, text: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=text, rich_help_panel="Verification")


def demo(
    speakers: Annotated[int, Option(help="How many voices to make.")] = 24,
    seed: Annotated[int, Option(help="Another seed gives other voices.")] = 0,
    out: Annotated[Path, Option(help="The run's folder.")] = _DEFAULT_PLACE / "demo",
    jobs: Jobs = None,
) -> None:
    """Print both papers' tables for built-in synthetic voices."""
    _show(timitid.demo(speakers=speakers, seed=seed, out=out, jobs=jobs), out)


def reproduce(
    corpus: CorpusPath,
    paper: Annotated[List, Option(metavar="afify|nguyen", help="Only this paper.")] = None,
    seed: Seed = None,
    folds: Folds = None,
    resplit: Resplit = False,
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Run the papers' experiments, with their figures alongside."""
    out = out or _default_out(corpus)
    _show(timitid.reproduce(**keywords(**locals())), out)


def sweep(
    corpus: CorpusPath,
    model: Annotated[
        List,
        _names("seg, shmm1, shmm2, vq, gmm, voiceprint, cosine, plda, linear", "the first five"),
    ] = None,
    features: Annotated[
        List,
        _names(
            "mfcc, lsf, event-lsf, event-targets, embedding, hidden-states, stored",
            "each model's own",
        ),
    ] = None,
    size: Annotated[
        List, Option(metavar="LIST", help="Such as 4,8.", show_default="each model's own")
    ] = None,
    assignments: Assignments = None,
    config: Annotated[Path | None, Option(help="A TOML file of settings.")] = None,
    label: Label = None,
    task: Task = None,
    condition: Annotated[List, _names(_CONDITIONS, "clean")] = None,
    seed: Seed = None,
    folds: Folds = None,
    resplit: Resplit = False,
    trials: Annotated[
        Path | None, _trials("LIST", "Verify these pairs, and do not identify.")
    ] = None,
    dev_trials: Annotated[
        Path | None, _trials("LIST", "Other speakers' pairs, to calibrate on.")
    ] = None,
    enrolments: Annotated[
        Path | None, _trials("FILE", "Lines of a name and its utterances.")
    ] = None,
    scores: Annotated[List, _trials("FILE", "Another system's scores. Repeatable.")] = None,
    fuse: Annotated[bool, _trials("", "Add the fusion of all systems.", "--fuse")] = False,
    by: Annotated[List, _trials("COLUMNS", "Break the results down, as by sex.")] = None,
    priors: Annotated[List, _trials("LIST", "Of a target, for the costs: 0.01,0.05.")] = None,
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare models, feature sets, sizes and any other setting. Run it again to resume."""
    out = out or _default_out(corpus)
    options = keywords(**locals())  # first, so that a mistake in them is named at once
    _show(timitid.sweep(**options), out)


def extract(
    corpus: CorpusPath,
    out: Annotated[Path, Option(metavar="FILE.h5|FILE.npz|FILE.ark", help="The file to write.")],
    features: Annotated[str, Option(help="Any feature set that comes from audio.")] = "mfcc",
    assignments: Settings = None,
    label: Label = None,
    task: Task = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Write a corpus's features for other tools. Run it again to resume."""
    counts = timitid.extract_corpus(**keywords(**locals()))["vectors"]
    amount = f"{counted(counts.sum(), 'vector')} of {counted((counts > 0).sum(), 'utterance')}"
    print(f"{printable(str(out))} holds {amount}.")


def report(
    folders: Annotated[list[Path], Argument(help="Runs' folders.", metavar="DIR...")],
    out: Annotated[
        Path | None, Option(help="Write the pages, LaTeX tables and figures into this folder.")
    ] = None,
) -> None:
    """Report again from stored scores, with several runs side by side."""
    _show(timitid.report(*folders, out=out), out)


def _default_out(corpus: Path) -> Path:
    from timitid.corpora.layouts.patterns import parted

    whole = parted(corpus)[0].resolve()
    return _DEFAULT_PLACE / (whole.name if whole.is_dir() else whole.stem)


def _show(result: object, out: Path | None) -> None:
    show(result)
    if out:
        log.info("The whole report is %s.", out / "report.html")
