"""The commands that run experiments."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from timitid.cli.options import (
    Assignments,
    CorpusPath,
    Folds,
    Jobs,
    Label,
    Resplit,
    Seed,
    assigned,
    combined,
)

if TYPE_CHECKING:
    from timitid.reporting.report import Report

_DEFAULT_PLACE = Path("reports")

Out = Annotated[Path | None, Option(help="The run's folder.", show_default="reports/<corpus>")]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Run on the workers of this Dask scheduler.")
]
List = list[str] | None


def demo(
    speakers: Annotated[int, Option(help="How many voices to make.")] = 24,
    seed: Annotated[int, Option(help="Another seed gives other voices.")] = 0,
    out: Annotated[Path, Option(help="The run's folder.")] = _DEFAULT_PLACE / "demo",
    jobs: Jobs = None,
) -> None:
    """Print both papers' tables for built-in synthetic voices."""
    from timitid.experiments import sweeps

    _show(sweeps.demo(speakers=speakers, seed=seed, out=out, jobs=jobs), out)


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
    from timitid.experiments import sweeps

    out = out or _default_out(corpus)
    options = _given(paper=paper, seed=seed, folds=folds, resplit=resplit or None)
    _show(sweeps.reproduce(corpus, out=out, jobs=jobs, scheduler=scheduler, **options), out)


def sweep(
    corpus: CorpusPath,
    model: Annotated[
        List,
        Option(
            metavar="LIST",
            help="Any of seg, shmm1, shmm2, vq, gmm, voiceprint.",
            show_default="the first five",
        ),
    ] = None,
    features: Annotated[
        List,
        Option(
            metavar="LIST", help="Any of mfcc, lsf, event-lsf, event-targets.", show_default="mfcc"
        ),
    ] = None,
    size: Annotated[
        List, Option(metavar="LIST", help="Such as 4,8.", show_default="each model's own")
    ] = None,
    assignments: Assignments = None,
    config: Annotated[Path | None, Option(help="A TOML file of settings.")] = None,
    label: Label = None,
    condition: Annotated[
        List,
        Option(
            metavar="LIST",
            help="Degrade the test audio: clean, white:SNR, noise:FILE:SNR, telephone, tempo:RATE, "
            "first:SECONDS.",
        ),
    ] = None,
    seed: Seed = None,
    folds: Folds = None,
    resplit: Resplit = False,
    out: Out = None,
    jobs: Jobs = None,
    scheduler: Scheduler = None,
) -> None:
    """Compare models, feature sets, sizes and any other setting. Run it again to resume."""
    options = _given(model=model, features=features, size=size, condition=condition, label=label)
    options |= _given(seed=seed, folds=folds, resplit=resplit or None)
    out = out or _default_out(corpus)
    options |= {
        "corpus": corpus,
        "config": config,
        "out": out,
        "jobs": jobs,
        "scheduler": scheduler,
    }
    options = combined(options, assigned(assignments))

    from timitid.experiments import sweeps

    _show(sweeps.sweep(**options), out)


def _given(**options: Any) -> dict[str, Any]:
    """Without the options that were left out, and with repeated ones joined."""
    present = {name: value for name, value in options.items() if value is not None}
    return {name: ",".join(v) if isinstance(v, list) else v for name, v in present.items()}


def _default_out(corpus: Path) -> Path:
    whole = corpus.resolve()
    return _DEFAULT_PLACE / (whole.name if whole.is_dir() else whole.stem)


def _show(report: Report, out: Path) -> None:
    from rich.console import Console

    Console().print(report)
    logging.getLogger("timitid").info("The whole report is %s.", out / "report.html")
