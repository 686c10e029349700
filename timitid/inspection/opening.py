"""`inspect`: tell what a path is, and hand it to the module that describes such things."""

from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from timitid.errors import StoreError, TimitidError
from timitid.inspection import runs
from timitid.inspection.inspection import Inspection
from timitid.paths import expanded
from timitid.store.run import INDEX, Run
from timitid.store.scores import Scores, TrialScores

if TYPE_CHECKING:
    from timitid.pipeline.trained import Trained


def inspect(
    source: "str | Path | Trained",  # noqa: UP037 - `inspect.signature` would evaluate it
    *,
    label: str | None = None,
    out: str | Path | None = None,
) -> Inspection:
    """Describe a run's folder, a scores file, or a model or its file.

    Parameters
    ----------
    label : str
        Give this label's parameters, and with `out`, draw them in that file.

    Examples
    --------
    >>> facts = timitid.inspect("team.h5").facts
    """
    found = _open(expanded(source)) if isinstance(source, str | Path) else source
    if isinstance(found, Run | Scores | TrialScores):
        if label is not None:
            raise TimitidError(f"{source} is not a model file: a run has those in models/.")
        result = runs.of_run(found) if isinstance(found, Run) else runs.of_scores(found)
    else:
        from timitid.inspection import models

        result = models.of_model(found) if label is None else models.of_label(found, str(label))
    if out is not None:
        result.save(out)
    return result


def _open(path: Path) -> Run | Scores | TrialScores | Trained:
    if path.is_dir():
        return Run.load(path)
    with suppress(StoreError):
        return TrialScores.load(path)
    try:
        return Scores.load(path)
    except StoreError:
        if path.resolve().parent.name == "scores":
            raise
    from timitid.pipeline.trained import Trained  # which imports Numba

    try:
        return Trained.load(path, speech=False)
    except StoreError:
        if path.name != INDEX:
            raise
    return Run.load(path.parent)
