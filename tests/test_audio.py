import struct
import subprocess
import sys
import tracemalloc

import av
import numpy as np
import pytest
import soundfile
import soxr
from recordings import encode, save, speech, touch

from timitid.audio.decode import Audio, as_audio, read_audio, resample
from timitid.audio.examine import _line_spectrum, examine, measure_band
from timitid.audio.files import find_audio
from timitid.errors import AudioError


def likeness(one, other):
    """The normalised cross-correlation at the best lag."""
    size = len(one) + len(other)
    lags = np.fft.irfft(np.fft.rfft(one, size) * np.fft.rfft(other, size).conj(), size)
    return np.abs(lags).max() / np.linalg.norm(one) / np.linalg.norm(other)


def traced(function, *arguments):
    """The result, and the most bytes that were held meanwhile."""
    tracemalloc.start()
    try:
        return function(*arguments), tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_every_usable_form_is_read_whole(data):
    reference = read_audio(data / "audio-forms/usable/ref.wav")
    paths = find_audio([data / "audio-forms/usable"])
    assert len(paths) == 27
    for path in paths:
        audio = read_audio(path)
        seconds = 1.8 if "loud_start" in path.name else 2.0
        assert seconds <= len(audio.samples) / audio.rate < seconds + 0.06, path.name
        assert audio.samples.dtype == np.float32
        assert 0.3 < np.abs(audio.samples).max() <= 1, path.name
        assert likeness(resample(audio, 8000), resample(reference, 8000)) > 0.75, path.name


def test_every_unusable_form_has_its_cause(data):
    causes = {
        "empty_0_bytes.wav": "empty file",
        "flac_truncated.flac": "cut short",
        "headerless.raw": "headerless",
        "lfs_pointer.wav": "Git LFS",
        "wav_10ms.wav": "too short",
        "wav_digital_silence.wav": "digital silence",
        "wav_header_only.wav": "no samples",
    }
    found = {path.name: examine(path) for path in find_audio([data / "audio-forms/unusable"])}
    assert found.keys() == causes.keys()
    for name, (audio, finding) in found.items():
        assert audio is None
        assert causes[name] in finding.problem


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.flac", "flac"),
        ("a.mp3", "mp3"),
        ("a.m4a", "aac"),
        ("a.aac", "aac"),
        ("a.webm", "libopus"),
    ],
)
def test_a_span_equals_that_part_of_the_whole(tmp_path, name, codec):
    path = encode(tmp_path / name, speech(seconds=6), codec)
    whole, rate = read_audio(path)
    for start, end in [(0.2, 1.0), (2.5, 3.75), (5.0, np.nan), (np.nan, 0.5), (5.0, 99)]:
        expected = whole[round(np.nan_to_num(start) * rate) :]
        expected = expected[: round((np.fmin(end, 99) - np.nan_to_num(start)) * rate)]
        span = read_audio(path, start, end).samples
        assert len(span) == pytest.approx(len(expected), abs=rate / 1000)  # WebM counts in ms
        assert likeness(span, expected) > 0.99
    with pytest.raises(AudioError, match="after the recording ends"):
        read_audio(path, 7, 8)


@pytest.mark.parametrize(("name", "codec"), [("a.flac", "flac"), ("a.mp3", "mp3")])
def test_a_span_costs_memory_only_for_itself(tmp_path, name, codec):
    samples = np.tile(speech(), 120)
    path = encode(tmp_path / name, samples, codec)
    read_audio(path, 0, 1)
    assert traced(read_audio, path, 100, 101)[1] < samples.nbytes / 8
    assert traced(examine, path)[1] < 1.5 * samples.nbytes


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.opus"])
def test_a_long_recording_is_mixed_down_without_being_held_whole(tmp_path, name):
    options = {"format": "OGG", "subtype": "OPUS"} if name == "a.opus" else {}
    voice = np.tile(speech(), 60)
    path = save(tmp_path / name, np.column_stack([voice, 0.9 * voice] * 2), **options)
    audio, peak = traced(read_audio, path)
    np.testing.assert_allclose(audio.samples, soundfile.read(path)[0].mean(axis=1), atol=1e-6)
    assert peak < 3 * voice.nbytes


def test_channels_are_mixed_unless_they_cancel_or_one_is_asked_for(tmp_path):
    left, right = speech(0), speech(2)
    path = save(tmp_path / "a.wav", np.column_stack([left, right]), subtype="FLOAT")
    np.testing.assert_allclose(read_audio(path).samples, (left + right) / 2, atol=1e-7)
    np.testing.assert_array_equal(read_audio(path, channel=2).samples, right)
    np.testing.assert_array_equal(as_audio(np.array([left, -left]), 16000).samples, left)
    np.testing.assert_array_equal(as_audio(np.array([0 * left, left]).T, 16000).samples, left)
    assert "no channel 3" in examine(path, channel=3)[1].problem


@pytest.mark.parametrize(
    ("dtype", "scale", "offset"),
    [("i2", 2**15, 0), ("i4", 2**31, 0), ("i8", 2**15, 0), ("u1", 128, 128), ("f8", 2**23, 0)],
)
def test_arrays_of_any_type_come_to_full_scale(dtype, scale, offset):
    samples = speech()
    given = (samples.astype(float) * scale + offset).astype(dtype)
    np.testing.assert_allclose(as_audio(given, 16000).samples, samples, atol=0.01)


@pytest.mark.parametrize(
    ("samples", "rate", "cause"),
    [
        (np.full(800, np.nan), 8000, "NaN"),
        (np.full((800, 2), np.inf), 8000, "NaN"),
        (np.ones(800), 8000, "silence"),
        (np.zeros(0), 8000, "no samples"),
        (np.arange(800), 16, "sample rate"),
        (np.arange(800), 10**7, "sample rate"),
        (np.zeros((2, 2, 800)), 8000, "axes"),
        (np.broadcast_to(np.float32(0), 10**10), 8000, "4 hours"),
    ],
)
def test_bad_arrays_are_refused(samples, rate, cause):
    with pytest.raises(AudioError, match=cause):
        as_audio(samples, rate)


@pytest.mark.parametrize("length_is_stated", [True, False])
def test_a_small_file_of_two_days_is_refused_undecoded(tmp_path, length_is_stated):
    path, block, blocks = tmp_path / "days.flac", 65535, 21_000
    with av.open(str(path), "w") as container:
        stream = container.add_stream("flac", 8000, {"frame_size": str(block)}, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.zeros((1, block), np.int16), layout="mono")
        frame.rate = 8000
        for number in range(2000):  # 4.5 hours are enough to pass the limit
            frame.pts = number * block
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    content = bytearray(path.read_bytes())
    content[22:26] = struct.pack(">I", block * blocks * length_is_stated)
    path.write_bytes(content)
    (_, finding), peak = traced(examine, path)
    assert "limit of 4 hours" in finding.problem
    assert peak < 10**7  # so nothing was decoded


def test_tags_in_a_legacy_encoding_do_not_matter(tmp_path):
    path = save(tmp_path / "a.wav", speech())
    content, tags = path.read_bytes(), b"LIST\x10\0\0\0INFOIART\x04\0\0\0Jos\xe9"
    path = path.with_suffix(".mp3")  # so that PyAV reads it
    path.write_bytes(content[:36] + tags + content[36:])
    assert examine(path)[1].duration == 1


def test_a_playlist_is_not_followed(tmp_path):
    save(tmp_path / "real.wav", speech())
    touch(tmp_path, "list.wav", text="ffconcat version 1.0\nfile real.wav\n")
    assert examine(tmp_path / "list.wav")[1].problem == "not in a known audio format"


@pytest.mark.parametrize("name", ["a.wav", "a.flac", "a.ogg", "a.mp3", "a.m4a"])
def test_damaged_files_never_raise(tmp_path, name):
    codec = {"a.mp3": "mp3", "a.m4a": "aac"}.get(name)
    path = encode(tmp_path / name, speech(), codec) if codec else save(tmp_path / name, speech())
    intact, rng = np.fromfile(path, np.uint8), np.random.default_rng(0)
    for trial in range(40):
        damaged = intact[: rng.integers(100, len(intact)) if trial % 2 else None].copy()
        damaged[rng.integers(100 if trial % 3 else len(damaged), size=3)] = rng.integers(
            256, size=3
        )
        damaged.tofile(path)
        audio, finding = examine(path)
        assert finding.problem if audio is None else np.isfinite(audio.samples).all()


def test_only_recordings_are_found(tmp_path):
    touch(tmp_path, "b/2.WAV", "a/1.flac", "a/1.txt", "a/._1.flac", "__MACOSX/a/1.flac", ".x/3.wav")
    found = find_audio([tmp_path, "given.txt"])
    assert [path.name for path in found] == ["1.flac", "2.WAV", "given.txt"]


def test_the_line_spectrum_samples_the_whole_transform():
    samples = np.pad(speech(seconds=1.23), 80)  # so that the fades change nothing
    expected = np.abs(np.fft.rfft(samples.astype(float), 4 * 6400)[::4]) ** 2
    found = _line_spectrum(Audio(samples, 16000))
    np.testing.assert_allclose(found, expected, atol=1e-5 * expected.max())


@pytest.mark.parametrize("rate", [16000, 44100])
def test_a_telephone_recording_saved_at_a_higher_rate_is_narrow(tmp_path, rate):
    for seed in range(5):
        wide = speech(seed)
        narrow = soxr.resample(soxr.resample(wide, 16000, 8000), 8000, rate)
        assert measure_band(read_audio(save(tmp_path / "a.wav", narrow, rate))) == 4000
        assert measure_band(Audio(soxr.resample(wide, 16000, rate), rate)) == rate / 2


def test_real_wide_band_speech_is_never_narrow(data):
    paths = find_audio([data / "readers/audio", data / "timit-sample"])
    assert {examine(path)[1].band for path in paths} == {8000}


def test_reading_a_wav_imports_nothing_heavy(tmp_path):
    code = (
        "import sys; from timitid.audio.examine import examine; import timitid.spreadsheet; "
        "print(examine(sys.argv[1])[1].rate, *{'av', 'numba', 'pandas', 'scipy'} & {*sys.modules})"
    )
    command = [sys.executable, "-c", code, save(tmp_path / "a.wav", speech())]
    assert subprocess.check_output(command, text=True).split() == ["16000"]


@pytest.mark.parametrize("codec", ["flac", "mp3"])
def test_of_a_long_recording_only_the_louder_stretches_are_held(tmp_path, codec):
    samples = np.random.default_rng(0).normal(0, 1e-3, 8000 * 1800).astype(np.float32)
    samples[8000 * 1000 :][:16000] += speech()
    path = encode(tmp_path / f"long.{codec}", samples, codec, 8000)
    audio, peak = traced(lambda: read_audio(path, most=60))
    assert 30 < len(audio.samples) / 8000 < 120 and audio.samples.max() > 0.3
    assert peak < samples.nbytes / 4
