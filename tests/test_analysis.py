"""`analyze`: its times, its files and its picture."""

import numpy as np
import pytest
import soundfile
from praatio import textgrid
from typer.testing import CliRunner

import timitid
from timitid import TimitidError, analyze
from timitid.cli import app

RATE = 16000


def sounds(*resonances, seconds=0.3):
    """Noise with one resonance (in hertz) after another. 0 is digital silence."""
    random, count = np.random.default_rng(0), round(seconds * RATE)
    hertz, parts = np.fft.rfftfreq(count, 1 / RATE), []
    for peak in resonances:
        noise = np.fft.rfft(random.standard_normal(count)) / (1 + ((hertz - peak) / 200) ** 2)
        parts.append(0.1 * np.fft.irfft(noise, count) * (peak > 0))
    return np.concatenate(parts).astype(np.float32), RATE


def fitted(model, **settings):
    voices = {"low": sounds(*[500, 1500] * 6), "high": sounds(*[2500, 3500] * 6)}
    vectors = {label: timitid.extract(voice, **settings) for label, voice in voices.items()}
    return timitid.fit(vectors, model, size=2, **settings)


def region_at(segments, time):
    (region,) = segments.query("start <= @time < end")["region"]
    return region


def test_times_stay_right_across_digital_silence():
    found = analyze(sounds(0, 500, 0, 0, 1500, 3000))
    start, end = found.arrays["segment_times"].T
    for change in (0.3, 0.6, 1.2, 1.5):
        assert np.abs(np.r_[start, end] - change).min() < 0.025
    for times in (start, end, found.events["time"], found.arrays["vector_times"]):
        assert not np.any((times < 0.27) | ((times > 0.63) & (times < 1.17)))
    assert not np.any((start < 0.9) & (end > 0.9))
    assert np.sum(end - start) == pytest.approx(0.9, abs=0.06)

    (functions,) = (a for a in found.figure().axes if a.get_title() == "Event functions")
    lines = functions.collections[0].get_segments()
    assert max(np.diff(line[:, 0]).max(initial=0) for line in lines) < 0.011
    times, values = np.concatenate(lines).T
    _, frame = np.unique(times, return_inverse=True)
    np.testing.assert_allclose(np.bincount(frame, values), 1, atol=1e-6)


@pytest.mark.parametrize(
    "settings", [{}, {"every": 3}, {"drop_silence": 30}, {"features": "event-targets"}]
)
def test_regions_come_from_the_best_label_at_their_own_times(settings):
    trained = fitted("shmm1", **settings)
    recording = sounds(0, 2500, 0, 3500, 0, 2500, seconds=0.6)
    found = analyze(recording, model=trained)
    assert found.label == "high"
    np.testing.assert_array_equal(found.arrays["vectors"], timitid.extract(recording, **settings))
    first, second, third = (region_at(found.segments, time) for time in (0.9, 2.1, 3.3))
    assert first == third != second
    assert found.segments.query("start < 1.5 < end").empty
    assert np.sum(found.segments["end"] - found.segments["start"]) == pytest.approx(1.8, abs=0.1)
    assert analyze(recording, model=trained, label="low").label == "low"


def test_a_model_without_regions_still_names_its_best_label():
    found = analyze(sounds(500, 1500), model=fitted("vq", features="event-lsf", event_rate=40))
    assert (found.label, "region" in found.segments) == ("low", False)
    assert len(found.events) == round(0.4 * len(found.arrays["lsfs"]))


def test_the_command_writes_what_praat_and_numpy_read(tmp_path):
    samples, _ = sounds(500, 0, 1500, 0)
    soundfile.write(audio := tmp_path / "a.b.wav", samples, RATE, "FLOAT")
    fitted("seg").save(model := tmp_path / "model.h5")
    arguments = ["analyze", audio, "--out", tmp_path, "--model", model, "--set", "event_rate=30"]
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert "speaker low, the best match" in result.stdout

    found = analyze(audio, model=model, event_rate=30)
    grid = textgrid.openTextgrid(tmp_path / "a.b.TextGrid", False, reportingMode="error")
    assert (grid.tierNames, grid.maxTimestamp) == (("segments", "regions", "events"), 1.2)
    expected = [(row.start, row.end, str(row.region)) for row in found.segments.itertuples()]
    assert list(map(tuple, grid.getTier("regions").entries)) == expected
    assert [point.time for point in grid.getTier("events").entries] == found.events["time"].tolist()
    whole = textgrid.openTextgrid(tmp_path / "a.b.TextGrid", True).getTier("segments").entries
    assert [each.start for each in whole] + [1.2] == [0] + [each.end for each in whole]

    with np.load(tmp_path / "a.b.npz") as arrays:
        targets = timitid.extract(audio, "event-targets", rate=8000, event_rate=30)
        np.testing.assert_allclose(arrays["targets"], targets, rtol=1e-6)
    assert (tmp_path / "a.b.png").read_bytes()[1:4] == found._repr_png_()[1:4] == b"PNG"


def test_a_long_recording_is_drawn_in_part():
    samples, _ = sounds(*[500, 1500, 2500] * 70)
    samples[40 * RATE : 44 * RATE] *= 10
    found = analyze((samples, RATE))
    assert found.span == pytest.approx((40, 44), abs=0.1)
    assert found.segments["end"].max() > 62.9
    drawn = [path for a in found.figure().axes for c in a.collections for path in c.get_paths()]
    assert len(drawn) < 500
    assert analyze((samples, RATE), start=61).span == (61, 63)


@pytest.mark.parametrize(
    ("recording", "options"),
    [
        (sounds(500, seconds=0.03), {}),
        (sounds(500, seconds=0.05), {"model": "shmm1"}),
        ((np.sin(np.arange(4000)), 4000), {}),
        (sounds(500, 0, 0, 500), {"start": 0.4, "end": 0.8}),
    ],
    ids=["one frame", "three frames", "a tone", "a picture of silence"],
)
@pytest.mark.filterwarnings("error")
def test_odd_recordings(tmp_path, recording, options):
    options = options | ({"model": fitted(options["model"])} if "model" in options else {})
    found = analyze(recording, out=tmp_path, **options)
    assert all(np.isfinite(array).all() for array in found.arrays.values())
    assert textgrid.openTextgrid(tmp_path / "recording.TextGrid", True).validate("error")


def test_mistakes_are_named(tmp_path):
    (tmp_path / "recording.TextGrid").write_text("a week of labelling")
    for options, message in [
        ({"label": "low"}, "needs a model"),
        ({"model": fitted("seg"), "label": "lo"}, "did you mean low"),
        ({"model": fitted("seg"), "max_duration": 9}, "would change nothing"),
        ({"eventrate": 9}, "did you mean event_rate"),
        ({"window": 0.2}, "too short"),
        ({"start": 5}, "within the recording"),
        ({"out": tmp_path}, "not written by timitid"),
    ]:
        with pytest.raises(TimitidError, match=message):
            analyze(sounds(500, seconds=0.1), **options)
    with pytest.raises(TimitidError, match=r"absent\.wav cannot be used"):
        analyze(tmp_path / "absent.wav")
    assert [path.name for path in tmp_path.iterdir()] == ["recording.TextGrid"]


def test_timits_phones_stand_beside_the_segments(data, tmp_path):
    found = timitid.analyze(data / "timit-sample/dr1-fvmh0/sa1.wav", out=tmp_path)
    from praatio.textgrid import openTextgrid

    phones = openTextgrid(str(tmp_path / "sa1.TextGrid"), False).getTier("phones").entries
    assert tuple(phones[1]) == (7812 / 16000, 9507 / 16000, "sh")
    assert "sh" in [text.get_text() for axes in found.figure().axes for text in axes.texts]
