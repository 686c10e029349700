import numpy as np
import pytest
from recordings import plan, touch

from timitid.audio.decode import read_audio
from timitid.audio.voices import Voice
from timitid.corpora.reading import read_corpus
from timitid.corpora.synthetic import write_voices
from timitid.errors import TimitidError

SMALL = {"train": 2, "test": 1, "seconds": 0.5}


def test_voices_are_a_usable_corpus_that_stays_marked_synthetic(tmp_path):
    manifest = write_voices(tmp_path / "voices", 3, **SMALL)
    protocol = plan(manifest)
    assert (protocol.rate, protocol.notes) == (16000, [])
    assert protocol.table["fold"].tolist() == [-1, -1, 0] * 3
    assert set(protocol.table["duration"]) == {0.5}
    touch(tmp_path, "run/split.csv", text=protocol.manifest(tmp_path / "run"))
    for source in (manifest, manifest.parent, tmp_path / "run/split.csv"):
        assert read_corpus(source).synthetic


def test_a_voice_depends_only_on_the_seed_and_its_number(tmp_path):
    def second_voice(name, speakers, seed):
        write_voices(tmp_path / name, speakers, seed=seed, **SMALL)
        return read_audio(tmp_path / name / "voice0002/01.wav").samples.tolist()

    assert second_voice("a", 2, 0) == second_voice("b", 3, 0) != second_voice("a", 2, 1)


def test_equal_files_are_not_rewritten_and_a_users_are_never_replaced(tmp_path):
    write_voices(tmp_path, 1, **SMALL)
    before = (tmp_path / "voice0001/01.wav").stat().st_mtime_ns
    touch(tmp_path, "manifest.csv", text="mine")
    with pytest.raises(TimitidError, match="in the way"):
        write_voices(tmp_path, 1, **SMALL)
    assert (tmp_path / "manifest.csv").read_text() == "mine"
    assert (tmp_path / "voice0001/01.wav").stat().st_mtime_ns == before


@pytest.mark.parametrize("sex", "FM")
def test_a_voice_speaks_at_its_own_pitch(sex):
    rng = np.random.default_rng(0)
    voice = Voice.draw(rng, sex)
    spectra = np.abs(np.fft.rfft(voice.speak(rng, 4).reshape(-1, 640) * np.hanning(640)))
    pitch = 16000 / (50 + np.fft.irfft(np.log(spectra))[:, 50:230].argmax(axis=1))  # cepstral peak
    assert np.median(pitch) == pytest.approx(voice.pitch, rel=0.15)
