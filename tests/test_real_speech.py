"""What the methods must reach on real speech."""

import numpy as np
import pandas as pd
import pytest

import timitid
from timitid.features.events import EventTargets
from timitid.features.lsf import log_spectra
from timitid.models.seg import Seg
from timitid.models.speech import Speech

pytestmark = pytest.mark.slow


def test_both_papers_on_the_same_session_readers(data):
    results = timitid.reproduce(data / "readers" / "same-session.csv").results
    assert len(results) == 21 and (results["trials"] == 456).all()
    first, large = results[results["model"] != "vq"], results[results["size"] >= 64]
    assert (first["accuracy"] >= first["paper"].clip(98)).all()
    least = {"mfcc": 98, "event-targets": 96, "event-lsf": 95}
    assert (large["accuracy"] >= large["features"].map(least)).all()
    events = results.loc[
        results["features"] == "event-targets", ["train_reduction", "test_reduction"]
    ]
    assert events.stack().between(78, 81).all()


def test_event_targets_are_valid_and_rebuild_the_lsfs(data):
    features, distortions = EventTargets(rate=8000), []
    for path in sorted((data / "readers" / "audio").rglob("*.flac"))[::10]:
        lsfs = timitid.extract(path, "lsf", rate=8000)
        found = features.decompose(lsfs, {})
        assert np.diff(found.targets, prepend=0, append=np.pi).min() > 0.01 - 1e-9
        errors = log_spectra(found.rebuilt(), 128) - log_spectra(lsfs, 128)
        distortions.append(np.sqrt(np.mean(errors**2, axis=1)))
    assert np.concatenate(distortions).mean() < 1.8


def test_both_papers_on_the_timit_sample(data, tmp_path):
    results = timitid.reproduce(data / "timit-sample", out=tmp_path).results
    assert len(pd.read_csv(tmp_path / "split.csv")) == 160 and (results["trials"] == 32).all()
    large = results[results["size"].isin([8, 128, 256])]
    assert len(large) == 9 and large["correct"].min() >= 30
    assert "come from other data" in (tmp_path / "report.md").read_text()


def test_eq_3_finds_phone_boundaries(data):
    hits = found = true = 0
    for labels in (data / "timit-sample").rglob("*.phn"):
        vectors = timitid.extract(labels.with_suffix(".wav"))
        ours = (Seg().segment(Speech.of(vectors)).ends[:-1] + 0.5) * 0.01 + 0.015
        phones = [int(line.split()[0]) / 16000 for line in labels.read_text().splitlines()[1:]]
        found, true = found + len(ours), true + len(phones)
        for boundary in ours:  # one to one, within 20 ms
            if near := [phone for phone in phones if abs(phone - boundary) <= 0.02]:
                phones.remove(near[0])
                hits += 1
    assert 2 * hits / (found + true) >= 0.70


@pytest.mark.parametrize("model", ["seg", "shmm1"])
def test_the_suggested_beam_picks_the_same_labels(data, model):
    corpus = data / "readers" / "same-session.csv"
    trials = timitid.sweep(corpus, model=model, size=8, beam=[0, 300]).trials
    whole, pruned = (cell["chosen"].to_numpy() for _, cell in trials.groupby("cell"))
    assert np.mean(whole == pruned) >= 0.995


def test_languages_under_the_default_settings(data):
    results = timitid.sweep(
        data / "languages" / "languages.csv", label="language", model="shmm2"
    ).results
    assert (results["trials"] == 195).all() and results["accuracy"].max() >= 50


def test_sex_with_speakers_kept_apart(data):
    grid = {"label": "sex", "folds": 3, "model": "shmm1,shmm2,gmm", "size": 8}
    results = timitid.sweep(data / "readers" / "same-session.csv", **grid).results
    assert (results["trials"] == 1368).all() and results["accuracy"].min() >= 95
