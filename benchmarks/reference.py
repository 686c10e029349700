"""Make reports/reference from the folder of real speech that the command line names."""

import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import timitid

REFERENCE = Path(__file__).parents[1] / "reports" / "reference"
CONDITIONS = "clean,white:20,white:10,telephone,tempo:0.8,tempo:1.25,first:1"
# The file that each figure is kept as, and the run and export that it is.
FIGURES = {
    "codebooks.svg": ("same-session", "nguyen-akagi-and-ho-accuracy-against-size.svg"),
    "cross-session-errors.svg": (
        "cross-session",
        "afify-gong-and-haton-detection-error-trade-off.svg",
    ),
}


def event_grids(title: str, rate: int, orders: list[int]) -> list[dict[str, object]]:
    """Event targets beside all frames, and beside their fair control: every fifth frame."""
    common = {"title": title, "model": "vq", "size": 64, "rate": rate}
    return [
        common | {"features": "mfcc", "every": [1, 5]},
        common | {"features": "lsf", "every": [1, 5], "order": orders},
        common | {"features": ["event-lsf", "event-targets"], "order": orders},
    ]


def experiments(data: Path) -> dict[str, Callable[..., timitid.Report]]:
    same, cross = (data / "readers" / f"{name}-session.csv" for name in ("same", "cross"))
    events = {"grid": [*event_grids("8 kHz", 8000, [10]), *event_grids("16 kHz", 16000, [18, 24])]}
    wide, narrow = {"title": "16 kHz"}, {"title": "8 kHz", "rate": 8000, "model": "vq", "size": 64}
    degraded = [
        wide | {"model": "shmm2", "size": 8},
        wide | {"model": "gmm", "size": 32},
        wide | {"model": "voiceprint"},
        narrow | {"features": ["mfcc", "event-targets", "event-lsf"]},
    ]
    return {
        "same-session": partial(timitid.reproduce, same),
        "cross-session": partial(timitid.reproduce, cross),
        "timit-sample": partial(timitid.reproduce, data / "timit-sample"),
        "languages": partial(
            timitid.sweep,
            data / "languages" / "languages.csv",
            label="language",
            model="seg,shmm1,shmm2,vq,gmm,voiceprint",
        ),
        "sex": partial(timitid.sweep, same, label="sex", folds=3),
        "conditions": partial(timitid.sweep, same, config={"grid": degraded}, condition=CONDITIONS),
        "refinement": partial(
            timitid.sweep, cross, model="shmm1,shmm2", size=8, refinements=[0, 1, 3, 10]
        ),
        "events-same-session": partial(timitid.sweep, same, config=events),
        "events-cross-session": partial(timitid.sweep, cross, config=events),
    }


def main(data: Path) -> None:
    REFERENCE.mkdir(parents=True, exist_ok=True)
    for name, experiment in experiments(data).items():
        with tempfile.TemporaryDirectory() as place:
            report, kept = (
                experiment(out=place),
                {f"{name}.md": "report.md", f"{name}.csv": "results.csv"},
            )
            if figures := {
                to: f"figures/{source}" for to, (run, source) in FIGURES.items() if run == name
            }:
                report.export(place)
            for target, source in (kept | figures).items():
                (REFERENCE / target).write_bytes(Path(place, source).read_bytes())


if __name__ == "__main__":
    main(Path(sys.argv[1]))
