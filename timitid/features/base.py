"""What every feature set is, and what those made of frames share."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np

from timitid.audio.decode import Audio, resample, without_offset
from timitid.audio.vad import FRAME_RATE, speech_in
from timitid.errors import AudioError, TimitidError
from timitid.features import postprocessing
from timitid.features.filterbank import Framing
from timitid.settings import Settings, setting
from timitid.store.container import Header, Tree

_DIGITAL_SILENCE = 1e-11  # of the loudest frame's energy: below the noise of 16 bits

type Shared = dict[Any, Any]  # stages of one recording at one rate, which feature sets may share


class Extracted(NamedTuple):
    vectors: np.ndarray  # (count, dimension) float32
    positions: np.ndarray  # (count,) the frame of the recording that each vector stands at
    frames: int  # how many there were, before pauses were cut, events picked or silence dropped


NOTHING = Extracted(np.empty((0, 0), np.float32), np.empty(0, np.int64), 0)


@dataclass(frozen=True, kw_only=True)
class Features(Settings, ABC):
    """A front end: the rate, voice activity detection (VAD), and the vectors of the speech."""

    learns: ClassVar[bool] = False  # if so, `Model.enrol` fits it, and its vectors are never cached
    pretrained: ClassVar[bool] = False
    heard: ClassVar[bool] = True  # whether its vectors come from audio
    usual_model: ClassVar[str] = ""  # where the user names none

    rate: int = setting(16000, 4000, 48000)
    remove_offset: bool = setting(True)
    vad: bool = setting(False)
    vad_margin: float = setting(0.3, 0.0, 5.0)  # seconds kept on each side of speech

    @abstractmethod
    def of_samples(self, samples: np.ndarray, shared: Shared) -> Extracted:
        """The vectors of all these samples."""

    @property
    def framed(self) -> bool:
        """Whether its vectors are frames, as against embeddings."""
        return isinstance(self, FrameFeatures)

    def samples(self, audio: Audio) -> np.ndarray:
        """A recording as `extract` takes it."""
        return resample(without_offset(audio) if self.remove_offset else audio, self.rate)

    def extract(self, samples: np.ndarray, shared: Shared | None = None) -> Extracted:
        """The vectors of a recording's float32 mono `samples` at `rate`. There may be none."""
        shared = {} if shared is None else shared
        if not self.vad:
            return self.of_samples(samples, shared)
        try:
            speech, kept = self.speech(samples)
        except AudioError:
            return NOTHING
        vectors, positions, frames = self.of_samples(speech, shared.setdefault("vad", {}))
        hop, step = self.hop_length, self.rate // FRAME_RATE
        places, within = np.divmod(positions * hop, step)
        cut = (len(samples) - len(speech)) // hop
        return Extracted(vectors, (kept[places] * step + within) // hop, frames + cut)

    def speech(self, samples: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        return speech_in(samples, self.rate, self.vad_margin)

    def pooled(self, vectors: np.ndarray) -> np.ndarray:
        """One vector for an utterance: the mean and, of frames, their deviation."""
        mean = vectors.mean(axis=0)
        return np.r_[mean, vectors.std(axis=0)] if self.framed else mean

    def resolved(self) -> Self:
        """Tied to whatever it needs from outside, which is fetched now."""
        return self

    def candidates(self) -> list[Self]:
        """The forms among which `train` may choose."""
        return [self]

    @property
    def hop_length(self) -> int:
        """The samples from one frame to the next."""
        return self.rate // FRAME_RATE

    def state(self) -> tuple[Header, Tree]:
        """What a model file must hold beside the settings."""
        return {}, {}

    def restored(self, header: Header, arrays: Tree) -> Self:
        """This front end with that `state`."""
        return self


@dataclass(frozen=True, kw_only=True)
class FrameFeatures(Features):
    """A feature set that analyses Hamming frames. It needs only `analyse`."""

    window: float = setting(0.03, 0.005, 0.2)  # seconds
    hop: float = setting(0.01, 0.002, 0.2)
    emphasis: float = setting(0.95, 0.0, 1.0)
    energy: bool = setting(False)
    deltas: int = setting(0, 0, 2)
    delta_reach: int = setting(2, 1, 10)
    shifted_deltas: int = setting(0, 0, 10)
    drop_silence: float = setting(0.0, 0.0, 110.0)  # dB below the loud frames; 0 drops none
    normalise: str = setting("none", "none", "mean", "variance")  # CMN, CMVN
    every: int = setting(1, 1, 100)

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.hop > self.window:
            raise TimitidError(f"hop ({self.hop:g}) must not exceed window ({self.window:g}).")

    @abstractmethod
    def analyse(self, samples: np.ndarray, shared: Shared) -> tuple[np.ndarray, np.ndarray]:
        """Every frame's vector, and its energy."""

    def select(self, vectors: np.ndarray, shared: Shared) -> tuple[np.ndarray, np.ndarray] | None:
        """The vectors that stand for all these frames, and their rows; None to keep them all."""
        return None

    def audible_frames(self, samples: np.ndarray, shared: Shared) -> tuple[np.ndarray, ...]:
        """`analyse` without the frames of digital silence, and the positions of the rest."""
        vectors, energies = self.analyse(samples, shared)
        positions = np.flatnonzero(energies > _DIGITAL_SILENCE * energies.max(initial=0))
        if len(positions) < len(vectors):
            return vectors[positions], energies[positions], positions
        return vectors, energies, positions

    def of_samples(self, samples: np.ndarray, shared: Shared) -> Extracted:
        vectors, energies, positions = self.audible_frames(samples, shared)
        frames = len(vectors)
        if frames and (selected := self.select(vectors, shared)):
            vectors, rows = selected
            energies, positions = energies[rows], positions[rows]
        if frames and self.energy:
            vectors = np.column_stack([vectors, np.log(postprocessing.loudness(energies))])
        vectors = postprocessing.with_deltas(
            vectors, self.deltas, self.delta_reach, self.shifted_deltas
        )
        if frames and self.drop_silence:
            loud = postprocessing.loud(energies, self.drop_silence)
            vectors, positions = vectors[loud], positions[loud]
        if frames and self.normalise != "none":
            vectors = postprocessing.normalised(vectors, variance=self.normalise == "variance")
        vectors = np.ascontiguousarray(vectors[:: self.every], np.float32)
        return Extracted(vectors, positions[:: self.every], frames)

    @property
    def hop_length(self) -> int:
        return round(self.hop * self.rate)

    @cached_property
    def framing(self) -> Framing:
        window = np.hamming(round(self.window * self.rate)).astype(np.float32)
        return window, self.hop_length, self.emphasis

    def seconds(self, positions: np.ndarray) -> np.ndarray:
        """The times of these frames' centres."""
        return (positions * self.hop_length + len(self.framing[0]) / 2) / self.rate
