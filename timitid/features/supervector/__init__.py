"""The voiceprint's embedder: GMM-UBM supervectors, fitted to the group that is enrolled."""

import tomllib
from dataclasses import asdict, dataclass, field, replace
from itertools import pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np

from timitid.audio import vad
from timitid.features.base import Extracted, Features, Shared
from timitid.features.supervector.cepstra import Cepstra, Signal
from timitid.features.supervector.subsystem import Subsystem
from timitid.sequences import evenly
from timitid.settings import setting
from timitid.store.container import Header, Tree


@dataclass(frozen=True, kw_only=True)
class Supervectors(Features):
    """A vector for each chunk: every subsystem's supervector, weighted by its gate."""

    name = "supervector"
    learns = True

    chunk: float = setting(3.0, 0.5, 60.0)  # seconds: scores then do not depend on the length
    max_chunks: int = setting(100, 1, 10_000)  # of one test recording

    meter: Cepstra | None = field(default=None, compare=False, repr=False)  # of the contrast
    subsystems: dict[str, Subsystem] = field(default_factory=dict, compare=False, repr=False)

    def designed(self, trait: str) -> Self:
        """With the streams of `design.toml`, not yet fitted."""
        designs = tomllib.loads(Path(__file__).with_name("design.toml").read_text("utf-8"))
        return self.restored(designs[trait], {})

    def chunks(self, samples: np.ndarray) -> tuple[list[Signal], np.ndarray]:
        """The chunks, and the frame at which each starts. They leave out pauses in any case."""
        speech, frames = vad.detect(samples, self.rate)
        if not len(speech):
            speech, frames = samples, np.arange(len(samples) // self.hop_length + 1)
        chunks = vad.cut(speech, self.rate, self.chunk)
        starts = np.cumsum([0, *map(len, chunks[:-1])]) // self.hop_length
        return [Signal(chunk, self.rate) for chunk in chunks], frames[starts]

    def of_samples(self, samples: np.ndarray, shared: Shared) -> Extracted:
        signals, starts = self.chunks(samples)
        chosen = evenly(range(len(signals)), self.max_chunks)
        vectors = np.zeros((len(chosen), self.columns[-1].stop if self.columns else 0), np.float32)
        for row, index in zip(vectors, chosen, strict=True):
            contrast = self.meter.contrast(signals[index]) if self.meter else 0
            for subsystem, columns in zip(self.subsystems.values(), self.columns, strict=True):
                if share := float(np.interp(contrast, *subsystem.gate)):
                    row[columns] = share * subsystem.embed([signals[index]])[0]
        return Extracted(vectors, starts[chosen], len(samples) // self.hop_length)

    @property
    def columns(self) -> list[slice]:
        """Each subsystem's part of a vector."""
        ends = np.cumsum([0, *(each.width for each in self.subsystems.values())])
        return [slice(*pair) for pair in pairwise(ends)]

    def state(self) -> tuple[Header, Tree]:
        designs: dict[str, Any] = {}
        arrays: Tree = {}
        for name, each in self.subsystems.items():
            streams = list(map(asdict, each.streams))
            designs[name] = {"streams": streams, "noises": each.noises, "gate": each.gate}
            arrays[name] = {str(number): own for number, own in enumerate(each.fitted)}
        return {"meter": self.meter and asdict(self.meter), "subsystems": designs}, arrays

    def restored(self, header: Header, arrays: Tree) -> Self:
        subsystems = {
            name: Subsystem.of(design, [own[n] for n in sorted(own, key=int)])
            for name, design in header["subsystems"].items()
            for own in [arrays.get(name, {})]
        }
        meter = Cepstra(**header["meter"]) if header.get("meter") else None
        return replace(self, meter=meter, subsystems=subsystems)
