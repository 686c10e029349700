"""`inspect` on runs, scores and models."""

import json
from dataclasses import dataclass, replace

import numpy as np
import pytest
from fake_runs import fake_run, fake_scores
from scipy import fft
from typer.testing import CliRunner

import timitid
from timitid import TimitidError, inspect
from timitid.cli import app
from timitid.features.lsf import Lsf
from timitid.features.mfcc import Mfcc
from timitid.inspection.spectra import spectra
from timitid.models.base import Model, Parameters

LABELS = ["[red]", "007", r"$\x$张"]


def utterances():
    random = np.random.default_rng(0)
    return {
        label: [random.standard_normal((100 + 10 * index, 12)) + index for _ in range(2)]
        for index, label in enumerate(LABELS)
    }


@dataclass(frozen=True, kw_only=True)
class Stranger(Model):
    """A model that `inspect` has never heard of, which keeps its speakers' audio."""

    name = "stranger"

    def fit(self, speeches, features):
        arrays = {
            "print": np.full((len(speeches), 300), 0.25),
            "cube": np.ones((len(speeches), 2, 3, 4)),
            "threshold": np.full(len(speeches), np.inf),
        }
        return Parameters(arrays, shared={"audio": np.full(len(speeches), 31337, np.int16)})

    def scorer(self, parameters, features):
        raise NotImplementedError


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def words(shown):
    return [line.split() for line in str(shown).splitlines()]


def test_a_run_lists_every_cell_in_its_state(tmp_path):
    cells = [fake_scores(skill=9, size=size) for size in (1, 2, 3, 4, 5)]
    _, unscored, untrained, damaged, stale = names = [cell.name for cell in cells]
    models = {name: [name] for name in names}
    fake_run(tmp_path, cells, models=models, skipped={"vq-512": "too few vectors"})
    (tmp_path / "models").mkdir()
    (tmp_path / f"models/{unscored}.h5").touch()
    for name in (unscored, untrained):
        (tmp_path / f"scores/{name}.h5").unlink()
    (tmp_path / f"scores/{damaged}.h5").write_bytes(b"half")
    replace(cells[-1], key="other").save(tmp_path / f"scores/{stale}.h5")

    states = [cell["state"] for cell in inspect(tmp_path).facts["cells"]]
    assert states == ["finished", "not scored", "not trained", "damaged", "stale", "skipped"]
    output = command("inspect", tmp_path / "run.h5")
    assert [names[0], "finished", "48", "/", "48"] in words(output)
    assert "vq-512: too few vectors." in output
    assert f"models/{unscored}.h5" in output


def test_a_scores_file(tmp_path):
    (scores := fake_scores(skill=9)).save(tmp_path / "cell.h5")
    facts = json.loads(command("inspect", tmp_path / "cell.h5", "--format", "json"))
    assert (facts["correct"], facts["settings"]) == (48, scores.settings)
    assert ["matrix", "48", "×", "12"] in words(inspect(tmp_path / "cell.h5"))


@pytest.mark.parametrize("model", ["vq", "gmm", "seg", "shmm1", "shmm2"])
def test_a_model_file_and_one_of_its_labels(tmp_path, model):
    trained, path = timitid.fit(utterances(), model, size=3), tmp_path / "model.h5"
    trained.save(path)
    output = command("inspect", path)
    assert ["[red]", "2", "200"] in words(output)
    assert all(text in output for text in ("size=3", "hop=0.01", "Training history"))
    assert json.loads(inspect(path).json())["training"]["vectors"] == [200, 220, 240]

    facts = json.loads(command("inspect", path, "--label", "007", "--format", "json"))
    for name, array in trained.of_label("007").items():
        stored = (facts["parameters"] | facts["training"])[name.removeprefix("training/")]
        np.testing.assert_array_equal(np.ravel(stored).astype(array.dtype), array[~np.isnan(array)])

    shown = inspect(trained, label=LABELS[2], out=tmp_path / "label.png")
    assert (tmp_path / "label.png").read_bytes()[1:4] == b"PNG"
    assert max(map(len, str(shown).splitlines())) <= 80
    titles = {axes.get_title() for axes in shown.figure().axes}
    assert "Mean spectra (pre-emphasised)" in titles
    assert ("Transitions between regions" in titles) == model.startswith("shmm")


def test_tables_hold_the_labels_own_numbers():
    trained = timitid.fit(utterances(), "vq", size=2, normalise="mean")
    shown = inspect(trained, label="007")
    rows = words(shown)
    printed = [row[1:] for row in rows if row[:1] == ["1"] and len(row) > 2]
    codeword = trained.of_label("007")["codewords"][1]
    np.testing.assert_allclose(np.concatenate(printed).astype(float), codeword, atol=1e-3)
    assert shown.figure().axes[0].get_title() == "Mean vectors"
    assert "data:image/png" in shown._repr_html_()


def test_an_unknown_model_goes_by_its_shapes_and_keeps_its_audio(monkeypatch):
    monkeypatch.setitem(timitid.MODELS, "stranger", Stranger)
    trained = timitid.fit(utterances(), "stranger")
    whole, one = inspect(trained), inspect(trained, label="007")
    assert ["shared/audio", "3", "int16"] in words(whole)
    assert "31337" not in f"{whole}{whole.json()}{one}{one.json()}".replace(",", "")
    assert "The first 32 of 300 rows." in str(one)
    assert json.loads(one.json())["parameters"]["threshold"] is None
    assert "cube (2, 3, 4)" in [axes.get_title() for axes in one.figure().axes]


@pytest.mark.parametrize("features", [Lsf(rate=8000), Mfcc(deltas=1)])
def test_a_spectrum_peaks_at_the_sounds_resonance(features):
    hertz = fft.rfftfreq(features.rate, 1 / features.rate)
    noise = fft.rfft(np.random.default_rng(0).standard_normal(features.rate))
    samples = fft.irfft(noise / (1 + ((hertz - 1500) / 150) ** 2)).astype(np.float32)
    kilohertz, decibels = spectra(features.extract(samples).vectors.mean(axis=0), features)
    assert kilohertz[decibels.argmax()] == pytest.approx(1.5, abs=0.12)
    assert 15 < decibels.max() - np.interp(3, kilohertz, decibels) < 45  # 34 dB, before smoothing


def test_mistakes_are_named(tmp_path):
    trained = timitid.fit(utterances(), "vq", size=2)
    fake_run(tmp_path / "run", [fake_scores()])
    (tmp_path / "mine.png").write_text("a holiday")
    for source, options, message in [
        (tmp_path, {}, "not a run's folder"),
        (tmp_path / "absent.h5", {}, "does not exist"),
        (tmp_path / "mine.png", {}, "not a timitid model file"),
        (tmp_path / "run", {"label": "a"}, "not a model file"),
        (trained, {"label": "07"}, "did you mean 007"),
        (trained, {"out": tmp_path / "a.png"}, "name the label"),
        (trained, {"label": "007", "out": tmp_path / "a.doc"}, "must end in"),
        (trained, {"label": "007", "out": tmp_path / "mine.png"}, "not written by timitid"),
    ]:
        with pytest.raises(TimitidError, match=message):
            inspect(source, **options)
    assert (tmp_path / "mine.png").read_text() == "a holiday"
