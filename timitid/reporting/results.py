"""Reduce a cell's score matrix to the little that a report needs."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from timitid.evaluation import metrics, uncertainty
from timitid.evaluation.detection import Tradeoff
from timitid.store.run import Run
from timitid.store.scores import Scores

SESSIONS = ("within", "cross")
TOP = (2, 5)


@dataclass(frozen=True, eq=False)
class Result:
    """What a report says of one cell."""

    name: str
    run: Run
    settings: dict[str, Any]  # with "run": the run's name, if there are several
    figures: dict[str, Any]  # its columns of results.csv; shares are in percent
    trials: dict[str, np.ndarray]  # its columns of trials.csv
    tradeoff: Tradeoff | None
    trial_set: int  # equal for cells that were tested on the same trials
    right: np.ndarray  # each speaker's right answers, in an order that a trial set shares

    def __getitem__(self, figure: str) -> Any:
        return self.figures.get(figure, np.nan)

    @property
    def merit(self) -> float:
        """In percent, and higher for the better of two cells on the same trials."""
        return self["accuracy"]

    def p_value(self, other: Result) -> float:
        return uncertainty.paired_test(self.right - other.right)


def summarise(scores: Scores, run: Run, run_name: str) -> Result:
    truth = metrics.columns(scores.labels, scores.truth)
    chosen, rank, margin = metrics.decide(scores.matrix, truth)
    correct = rank == 1
    if scores.settings.get("beam"):
        rank = margin = np.full(len(truth), np.nan)
        tradeoff, top = None, dict.fromkeys(TOP, np.nan)
    else:
        tradeoff = metrics.tradeoff(metrics.standardise(scores.matrix), truth)
        top = {k: 100 * np.mean(rank <= k) for k in TOP}

    trial_set, order = _identify_trials(scores)
    right, tried = uncertainty.tally(scores.speaker[order], correct[order])
    accuracy = _accuracy(right, tried)
    figures = accuracy | {
        "train_vectors": scores.train_vectors,
        "test_vectors": scores.test_vectors,
        "train_reduction": 100 * (1 - scores.train_vectors / max(scores.train_frames, 1)),
        "test_reduction": 100 * (1 - scores.test_vectors / max(scores.test_frames, 1)),
        "balanced_accuracy": 100 * metrics.balanced_accuracy(scores.truth, correct),
        **{f"top{k}": share for k, share in top.items()},
        "eer": 100 * tradeoff.equal_error_rate() if tradeoff else np.nan,
        "min_dcf": tradeoff.minimum_cost() if tradeoff else np.nan,
        "labels": len(scores.labels),
        "unusable": int(np.sum(scores.problem != "")),
        "dimension": scores.dimension,
        "parameters": scores.parameters,
        "train_seconds": scores.train_seconds,
        "score_seconds": scores.score_seconds,
        "synthetic": run.synthetic,
    }
    if scores.name in run.paper:
        figures["paper"] = run.paper[scores.name]
    for session in SESSIONS:
        if (kept := scores.session == session).any():
            part = accuracy
            if not kept.all():
                part = _accuracy(*uncertainty.tally(scores.speaker[kept], correct[kept]))
            figures |= {f"{session}_{name}": value for name, value in part.items()}

    trials = {
        "path": scores.path,
        "start": scores.start,
        "end": scores.end,
        "truth": scores.truth,
        "chosen": np.append(scores.labels, "")[chosen],
        "correct": correct,
        "rank": rank,
        "margin": margin.astype(float).round(5),
        "speaker": scores.speaker,
        "session": scores.session,
        "problem": scores.problem,
    }
    settings = scores.settings | {"run": run_name}
    return Result(scores.name, run, settings, figures, trials, tradeoff, trial_set, right)


def _accuracy(right: np.ndarray, tried: np.ndarray) -> dict[str, Any]:
    low, high = uncertainty.interval(right, tried)
    return {
        "correct": int(right.sum()),
        "trials": int(tried.sum()),
        "accuracy": 100 * right.sum() / tried.sum(),
        "low": 100 * low,
        "high": 100 * high,
    }


def _identify_trials(scores: Scores) -> tuple[int, list[int]]:
    """Return a hash of the trials and an order for them, neither depending on the stored order."""
    trials = list(zip(scores.audio, scores.truth, scores.speaker, strict=True))
    order = sorted(range(len(trials)), key=trials.__getitem__)
    return hash(tuple(trials[index] for index in order)), order
