"""One recording as the two papers see it: its segments, and its events."""

import io
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from timitid.audio.decode import Audio
from timitid.audio.recordings import Recording, audio_of
from timitid.errors import AudioError, TimitidError
from timitid.features.base import Extracted, Features, FrameFeatures, Shared
from timitid.features.events import EventTargets
from timitid.features.lsf import Lsf
from timitid.features.mfcc import Mfcc
from timitid.inspection.timeline import Events, Intervals, Phone, phones_of, place
from timitid.models.seg import Seg
from timitid.models.speech import Speech
from timitid.paths import expanded
from timitid.pipeline.trained import Trained
from timitid.reporting.formats.textgrid import textgrid
from timitid.settings import check_known
from timitid.store.ownership import write_own
from timitid.text import counted, printable

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.figure import Figure

EVENT_RATE, SEGMENT_RATE = 8000, 16000  # the papers' sample rates
USUAL_SECONDS, MOST_SECONDS = 4.0, 20.0  # in a picture
# The others only matter to training, or to vectors that are not decomposed.
_EVENT_SETTINGS = ["rate", "window", "hop", "emphasis", "order", "reach", "event_rate"]
_EVENT_SETTINGS += ["passes", "gap"]
_SEGMENT_SETTINGS = [name for name in Mfcc.names() if not name.startswith("vad")]
_SEGMENT_SETTINGS += ["min_duration", "max_duration", "segment_penalty"]


@dataclass(frozen=True, repr=False, eq=False)
class Analysis:
    """Prints as a summary, and shows as its picture in a notebook."""

    name: str
    audio: Audio
    label: str | None  # the model's label that was given, or else its best-scoring one
    arrays: dict[str, np.ndarray]  # as in the .npz file
    span: tuple[float, float]  # the seconds that the picture shows
    _method: str  # how the segments were found
    _events: Events
    _intervals: Intervals
    _phones: list[Phone]

    @cached_property
    def segments(self) -> pd.DataFrame:
        """`start` and `end` in seconds, `segment`, and `region` if a model gave them."""
        import pandas as pd

        return pd.DataFrame(self._columns())

    @cached_property
    def events(self) -> pd.DataFrame:
        """Each event's `time` in seconds, and its target's LSFs in radians."""
        import pandas as pd

        targets = {f"lsf{n}": column for n, column in enumerate(self.arrays["targets"].T, 1)}
        return pd.DataFrame({"time": self._events.times, **targets})

    def figure(self) -> Figure:
        from timitid.inspection import recording_figure  # matplotlib is slow to import

        parts = self.audio, self._events, self._intervals, self._phones
        return recording_figure.draw(self.name, self._method, *parts, self.span)

    def save(self, folder: str | Path, picture: str = "png") -> list[Path]:
        """Write the picture (png, pdf or svg), the arrays and the TextGrid, and return them."""
        from timitid.reporting.formats import figures

        stem, archive = Path(self.name).stem, io.BytesIO()
        np.savez(archive, **self.arrays)  # type: ignore[arg-type]
        files = {
            f"{stem}.{picture}": figures.image(self.figure(), picture),
            f"{stem}.npz": archive.getvalue(),
            f"{stem}.TextGrid": self._textgrid(),
        }
        write_own(expanded(folder), files)
        return [Path(folder, name) for name in files]

    def _columns(self) -> dict[str, np.ndarray]:
        return {name: each for name, each in self._intervals._asdict().items() if each is not None}

    def _textgrid(self) -> bytes:
        marks = {name: column.tolist() for name, column in self._columns().items()}
        spans = marks.pop("start"), marks.pop("end")
        tiers: dict[str, Any] = {f"{n}s": zip(*spans, own, strict=True) for n, own in marks.items()}
        tiers |= {"phones": self._phones} if self._phones else {}
        tiers["events"] = zip(self._events.times.tolist(), count())
        # Resampling may round the length up by part of a sample.
        return textgrid(max(_seconds(self.audio), spans[1][-1]), tiers)

    def __repr__(self) -> str:
        events, frames, intervals = len(self._events.times), len(self._events.lsfs), self._intervals
        segments, heard = intervals.segment[-1] + 1, np.sum(intervals.end - intervals.start)
        lines = [
            f"{self.name}: {_seconds(self.audio):,.2f} s at {self.audio.rate / 1000:g} kHz",
            f"{counted(events, 'event')} in {counted(frames, 'frame')} ({events / frames:.1%}), "
            f"{events / frames / self._events.features.hop:.1f} a second",
            f"{counted(segments, 'segment')} of {1000 * heard / segments:.0f} ms on average, "
            f"{self._method}",
        ]
        if self.span != (0, _seconds(self.audio)):
            lines.append("The picture shows {:.2f} to {:.2f} s.".format(*self.span))
        return "\n".join(map(printable, lines))

    def _repr_png_(self) -> bytes:
        from timitid.reporting.formats import figures

        return figures.image(self.figure(), "png")


def analyze(
    recording: Recording,
    *,
    model: Trained | str | Path | None = None,
    label: str | None = None,
    start: float | None = None,
    end: float | None = None,
    out: str | Path | None = None,
    **settings: Any,
) -> Analysis:
    """Find the events and segments of a file, or of (samples, rate).

    Parameters
    ----------
    model, label
        A SEG or SHMM model gives the segments regions, by `label` or else by its best match.
    start, end : float
        The seconds that the picture shows.
    out : path
        A folder to save the results in.

    Examples
    --------
    >>> events = timitid.analyze("voices/voice0001/01.wav").events
    """
    trained = model if isinstance(model, Trained | None) else Trained.load(model, whole=False)
    if label is not None:
        if trained is None:
            raise TimitidError("A label needs a model to come from.")
        check_known(label := str(label), trained.labels, "label of this model")
    by_model = trained is not None and _has_regions(trained)
    _check_settings(settings, by_model)
    audio = audio_of(recording)
    name = "recording" if isinstance(recording, tuple) else Path(recording).name
    heard = cache(lambda features: (features.samples(audio), dict[Any, Any]()))

    def extract(features: Features) -> Extracted:
        if not len((found := features.of_samples(*heard(features))).vectors):
            raise AudioError(f"{name} cannot be used: it is too short to give one frame.")
        return found

    inherited = trained.features.values() if trained and isinstance(trained.features, Lsf) else {}
    given = {"rate": min(EVENT_RATE, audio.rate), **inherited, **settings}
    decomposer = EventTargets.picking({n: given[n] for n in _EVENT_SETTINGS if n in given})
    extract(Lsf.picking(decomposer.values()))
    events = _decompose(decomposer, *heard(decomposer))

    whose = ""
    if trained is not None:
        vectors, positions, _ = extract(trained.features)
        whose = f"{trained.recipe.label} {label}"
        if label is None:
            label = trained.labels[int(trained.score(vectors).argmax())]
            whose = f"{trained.recipe.label} {label}, the best match"
    if trained is not None and label is not None and by_model:
        features: Any = trained.features
        segments = trained.segment(vectors, label)
        method = f"by eq. 14 and the {trained.model.name} model of {whose}"
    else:
        features = Mfcc.picking({"rate": min(SEGMENT_RATE, audio.rate), **settings})
        vectors, positions, _ = extract(features)
        segments = Seg.picking(settings).segment(Speech.of(vectors))
        method = "of least distortion (eq. 3)"
        if trained is not None:
            method += f": there are no regions in the {trained.model.name} model of {whose}"
    intervals = place(segments, positions, features, *heard(features))

    arrays = {
        "vectors": vectors,
        "vector_times": features.seconds(positions),
        "lsfs": events.lsfs,
        "lsf_times": events.frame_times,
        "phi": events.decomposition.phi,
        "targets": events.decomposition.targets,
        "event_times": events.times,
        "segment_times": np.column_stack([intervals.start, intervals.end]),
    } | ({} if intervals.region is None else {"regions": intervals.region})
    span = _span(start, end, _seconds(audio), events)
    phones = [] if isinstance(recording, tuple) else phones_of(expanded(recording), audio)
    analysis = Analysis(name, audio, label, arrays, span, method, events, intervals, phones)
    if out is not None:
        analysis.save(out)
    return analysis


def _has_regions(trained: Trained) -> bool:
    return isinstance(trained.model, Seg) and isinstance(trained.features, FrameFeatures)


def _check_settings(settings: dict[str, Any], by_model: bool) -> None:
    for name in settings:
        check_known(name, _EVENT_SETTINGS + _SEGMENT_SETTINGS, "setting of analyze")
        if by_model and name not in _EVENT_SETTINGS:
            raise TimitidError(f"{name} would change nothing: the model's own settings segment.")


def _decompose(features: EventTargets, samples: np.ndarray, shared: Shared) -> Events:
    lsfs, energies, positions = features.audible_frames(samples, shared)
    return Events(features, positions, energies, lsfs, features.decompose(lsfs, shared))


def _span(
    start: float | None, end: float | None, duration: float, events: Events
) -> tuple[float, float]:
    """Unless it is told: all of a short recording, and the loudest stretch of a long one."""
    if start is None and end is None:
        if duration <= 1.5 * USUAL_SECONDS:
            return 0.0, duration
        start = round(events.loudest(USUAL_SECONDS, 0, duration), 2)
    if start is None:
        start = max((end or 0) - USUAL_SECONDS, 0)
    end = min(start + USUAL_SECONDS if end is None else end, duration)
    if not 0 <= start < end:
        raise TimitidError(f"start must be before end, within the recording's {duration:.2f} s.")
    if end - start > MOST_SECONDS:
        raise TimitidError(
            f"A picture can show at most {MOST_SECONDS:g} s. The other files always cover it all."
        )
    return start, end


def _seconds(audio: Audio) -> float:
    return len(audio.samples) / audio.rate
