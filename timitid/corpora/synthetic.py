"""A corpus of synthetic voices, for the demo and for tests at any scale."""

import io
from pathlib import Path

import numpy as np
import soundfile

from timitid.audio.decode import SHORTEST
from timitid.audio.voices import RATE, Voice
from timitid.corpora.layouts.manifest import DEFAULT_NAME
from timitid.errors import TimitidError
from timitid.parallel import spread
from timitid.paths import expanded
from timitid.store.atomic import write_atomically

HEADER = "path,speaker,sex,session,split,synthetic"
COMMENT = "A synthetic voice made by timitid"


def write_voices(
    folder: str | Path,
    speakers: int,
    *,
    seed: int = 0,
    train: int = 8,
    test: int = 4,
    seconds: float = 3.0,
) -> Path:
    """Write `train` + `test` utterances for each voice, and return the path of their manifest.

    A voice depends only on the seed and its number, so a larger corpus extends a smaller one.
    """
    if min(speakers, train + test) < 1 or min(seed, train, test) < 0 or not seconds >= SHORTEST:
        raise TimitidError(
            "Synthetic voices need a speaker, an utterance of 0.03 s or more, and a seed from 0 up."
        )
    folder = expanded(folder)

    def write_speaker(number: int) -> str:
        rng, speaker = np.random.default_rng([seed, number]), f"voice{number + 1:04}"
        voice, rows = Voice.draw(rng, "FM"[number % 2]), ""
        for take, split in enumerate(["train"] * train + ["test"] * test, 1):
            name = f"{speaker}/{take:02}.wav"
            _write_own(folder / name, _wav(voice.speak(rng, seconds)), COMMENT)
            rows += f"{name},{speaker},{voice.sex},1,{split},yes\n"
        return rows

    rows = "".join(spread(write_speaker, range(speakers)))
    _write_own(folder / DEFAULT_NAME, f"{HEADER}\n{rows}".encode(), HEADER)
    return folder / DEFAULT_NAME


def _wav(samples: np.ndarray) -> bytes:
    content = io.BytesIO()
    with soundfile.SoundFile(content, "w", RATE, 1, "PCM_16", format="WAV") as file:
        file.comment = COMMENT
        file.write((samples * 32767).astype(np.int16))
    return content.getvalue()


def _write_own(path: Path, content: bytes, mark: str) -> None:
    """Replace only a file that bears our mark. An equal one keeps its date, so a run resumes."""
    present = path.read_bytes() if path.is_file() else None
    if present is not None and mark.encode() not in present:
        raise TimitidError(f"{path} is in the way of the synthetic voices: choose another folder.")
    if present != content:
        write_atomically(path, content, sync=False)
