"""Corpora as they are published, and recordings with faults."""

import os
import shutil

import av
import numpy as np
import pandas as pd
import pytest
import soundfile
from commands import run
from recordings import save, speech, touch

import timitid
from timitid import TimitidError
from timitid.audio.degrade import TELEPHONE
from timitid.corpora.reading import read_corpus


def columns(source, *names, label=None):
    return read_corpus(source, label).table[list(names)].to_numpy().tolist()


def test_the_librispeech_recipes_chapters_are_sessions(tmp_path):
    names = ["19-198-0000", "19-227-0003", "26-495-0001"]
    touch(tmp_path, *(f"{name}.flac" for name in names))
    (tmp_path / "wav.scp").write_text("".join(f"{n} flac -c -d -s {n}.flac |\n" for n in names))
    (tmp_path / "utt2spk").write_text("".join(f"{n} {n[:-5]}\n" for n in names))
    (tmp_path / "spk2gender").write_text("19-198 f\n19-227 f\n26-495 m\n")
    (tmp_path / "utt2emotion").write_text("".join(f"{n} calm\n" for n in names))
    assert columns(tmp_path, "speaker", "session", "sex", "emotion") == [
        ["19", "198", "f", "calm"],
        ["19", "227", "f", "calm"],
        ["26", "495", "m", "calm"],
    ]


@pytest.mark.parametrize(
    ("pipe", "channel"),
    [
        ("ffmpeg -v 8 -i 'a b.wav' -f wav -acodec pcm_s16le -|", 0),
        ("/usr/bin/ffmpeg -nostdin -i 'a b.wav' -ar 16000 -ac 1 -f wav pipe:1 2>/dev/null |", 0),
        ("sox 'a b.wav' -r 16000 -c 1 -b 16 -t wav - remix 2 |", 2),
        ("cat 'a b.wav' | sox -t wav - -t wav - rate 16k |", 0),
        ("sox 'a b.wav' -t wav - speed 0.9 |", None),
        ("ffmpeg -ss 3 -i 'a b.wav' -f wav - |", None),
        ("cat 'a b.wav' ok.wav |", None),
        ("cat 'a b.wav' | touch made |", None),
    ],
)
def test_a_pipe_that_only_converts_is_its_file(tmp_path, pipe, channel):
    touch(tmp_path, "a b.wav", "ok.wav")
    (tmp_path / "wav.scp").write_text(f"a {pipe}\nb ok.wav\n")
    (tmp_path / "utt2spk").write_text("a x\nb y\n")
    found = columns(tmp_path, "path", "channel", "problem")[0]
    assert (
        "command" in found[2] if channel is None else found == [f"{tmp_path}/a b.wav", channel, ""]
    )


def test_voxceleb_with_its_lists(tmp_path):
    names = ["id10001/aaa/00001.wav", "id10001/b-b/00001.wav", "id10270/ccc/00001.wav"]
    touch(tmp_path, *(f"vox1_{'test' if '270' in n else 'dev'}_wav/wav/{n}" for n in names))
    touch(tmp_path, "vox2/dev/aac/id00012/ddd/00001.m4a")
    (tmp_path / "vox2/vox2_meta.csv").write_text(
        "VoxCeleb2 ID ,VGGFace2 ID ,Gender ,Set \nid00012 ,n1 ,m ,dev \n"
    )
    (tmp_path / "vox1_meta.csv").write_text(
        "id10001\tA_B\tm\tIreland\tdev\nid10270\tC\tf\tUSA\ttest\n"
    )
    (tmp_path / "iden_split.txt").write_text(
        "".join(map("{} {}\n".format, "131", names, strict=True))
    )
    assert columns(tmp_path, "speaker", "session", "sex", "nationality", "split") == [
        ["id10001", "aaa", "m", "Ireland", "train"],
        ["id10001", "b-b", "m", "Ireland", "test"],
        ["id10270", "ccc", "f", "USA", "train"],
        ["id00012", "ddd", "m", "", ""],
    ]
    assert columns(tmp_path, "split", label="gender") == [[""]] * 4


def test_cn_celeb_without_the_copies_in_eval(tmp_path):
    touch(tmp_path, "data/id00000/live_broadcast-01-001.flac", "data/id00800/singing-02-001.flac")
    touch(tmp_path, "eval/enroll/id00800-enroll.flac", "eval/test/id00800-singing-02-001.flac")
    assert columns(tmp_path, "speaker", "session", "genre") == [
        ["id00000", "live_broadcast-01", "live_broadcast"],
        ["id00800", "singing-02", "singing"],
    ]
    assert len(read_corpus(tmp_path, labelled=False).table) == 4  # a list of trials names them


def test_spontaneous_speech_and_fleurs(tmp_path):
    for language in "el-CY", "sn":
        touch(folder := tmp_path / f"sps/sps-corpus-1.0-2025-09-05-{language}", "audios/a.mp3")
        head = "client_id\taudio_id\taudio_file\tprompt\tgender\tlanguage\tsplit\n"
        (folder / f"ss-corpus-{language}.tsv").write_text(
            f'{head}c{language}\t1\ta.mp3\t"Why\tmale\tX\t\n'
        )
        for part in "train", "test":
            touch(folder := tmp_path / "fleurs/data" / language, f"audio/{part}/9.wav")
            (folder / f"{part}.tsv").write_text('7\t9.wav\t"So.\tso\ts o |\t1600\tFEMALE\n')
    found = columns(tmp_path / "sps", "label", "speaker", "sex", "problem")
    assert found == [["el-CY", "cel-CY", "male", ""], ["sn", "csn", "male", ""]]
    assert columns(tmp_path / "fleurs", "label", "sex", "split", "problem")[1:3] == [
        ["el-CY", "female", "train", ""],
        ["sn", "female", "test", ""],
    ]


@pytest.mark.parametrize(
    ("name", "speaker"),
    [("7_theo_12", "theo"), ("03a01Fa", "03"), ("03-01-06-01-02-01-12", "12"), ("ann 2", "ann")],
)
def test_a_flat_folder_is_offered_the_pattern_that_reads_it(tmp_path, name, speaker):
    save(tmp_path / f"{name}.wav", speech())
    with pytest.raises(TimitidError, match="pattern") as caught:
        timitid.sweep(tmp_path)
    touch(tmp_path, "x.wav")
    found = read_corpus(str(caught.value).split("'")[1])
    assert found.table["label"].tolist() == [speaker] and "x.wav" in found.notes[0]


def test_films_are_read_and_other_files_counted(tmp_path):
    (tmp_path / "ann").mkdir()
    for suffix, form, codec in (
        ("avi", "avi", "mp3"),
        ("M4V", "mp4", "aac"),
        ("mts", "mpegts", "ac3"),
    ):
        with av.open(tmp_path / f"ann/a.{suffix}", "w", form) as film:
            stream = film.add_stream(codec, 48000, layout="mono")
            frame = av.AudioFrame.from_ndarray(speech(1, 3).astype("f4")[None], "flt", "mono")
            frame.rate = 48000
            film.mux([*stream.encode(frame), *stream.encode(None)])
    touch(tmp_path, "ann/a.txt", "ann/b.txt", "ann/c.xyz")
    (tmp_path / "ann/loop").symlink_to("loop")
    found = timitid.corpus(tmp_path)
    assert found.table["duration"].between(0.9, 1.2).tolist() == [True] * 3
    assert "4 files (.txt: 2, .xyz: 1, no extension: 1)" in found.corpus.notes[0]


def test_names_that_are_not_utf8_survive_split_csv_beside_their_manifest(voices, tmp_path):
    for number, name in enumerate([b"Ren\xe9", b"Zo\xeb"], 1):
        shutil.copytree(voices / f"voice000{number}", tmp_path / "in" / os.fsdecode(name))
    first = timitid.sweep(tmp_path / "in", model="vq", size=4, out=tmp_path / "run")
    again = timitid.sweep(tmp_path / "run/split.csv", model="vq", size=4)
    assert again.trials["margin"].equals(first.trials["margin"]) and len(
        pd.read_csv(tmp_path / "run/split.csv")
    )


def test_the_default_folder_may_lie_beside_a_manifests_recordings(tmp_path):
    rows = [(save(tmp_path / f"{n}.wav", speech(n)).name, n % 2) for n in range(6)]
    pd.DataFrame(rows, columns=["path", "speaker"]).to_csv(tmp_path / "list.csv")
    assert run("sweep", "list.csv", "--model", "vq", "--size", 2, cwd=tmp_path).returncode == 0


def test_a_sweep_of_some_labels_counts_only_them(voices):
    report = timitid.sweep(voices, model="vq", size=4, labels=["voice0001", "voice0002"])
    assert "8 utterances to train, 4 to test" in str(report)


def test_a_few_narrow_labels_cost_nobody_the_band_and_gain_nothing_by_it(tmp_path):
    manifest = timitid.write_voices(tmp_path / "v", 21, train=3, test=2, seconds=1.5)
    table = pd.read_csv(manifest)
    for path in [*table["path"][:4], table["path"][9]]:  # the last is another voice's trial
        save(
            tmp_path / "v" / path,
            TELEPHONE.apply(timitid.read_audio(tmp_path / "v" / path).samples, 16000, 0),
            subtype="FLOAT",
        )
    options = {"model": "vq", "size": 16}
    mixed, narrow = (
        timitid.sweep(manifest, **options),
        timitid.sweep(manifest, rate=7000, **options),
    )
    assert mixed.results["rate"][0] == 16000 and mixed.results["train_vectors"][0] == 21 * 3 * 148
    assert mixed.trials["margin"][0] == narrow.trials["margin"][0]
    assert (mixed.trials["margin"][4:] != narrow.trials["margin"][4:]).all()


def test_the_faulty_files(data):
    reference = timitid.read_audio(data / "audio-forms/usable/ref.wav")
    left = timitid.read_audio(data / "faults/stereo_constant_right.flac").samples
    np.testing.assert_allclose(
        left / left.std(), reference.samples / reference.samples.std(), atol=0.01
    )
    samples, rate = timitid.read_audio(data / "faults/mp3_inside.wav")
    assert 2 <= len(samples) / rate < 2.05
    both = soundfile.read(call := data / "faults/stereo_call_one_talks_little.flac")[0]
    np.testing.assert_allclose(timitid.read_audio(call).samples, both.mean(axis=1), atol=1e-6)
    copies = [
        data / "faults/opus_without_timestamps.ogg",
        *data.glob("readers/audio/1630/141772/*-0009.flac"),
    ]
    table = pd.DataFrame(
        {"path": [*copies, call], "speaker": list("aab"), "split": ["train", "test", "train"]}
    )
    assert "same audio" in timitid.corpus(table).refusal


def test_shortened_mu_law_is_named_with_its_cure(tmp_path):
    fields = "channel_count -i 1\nsample_rate -i 8000\nsample_n_bytes -i 1\nsample_count -i 9\n"
    head = f"NIST_1A\n   1024\n{fields}sample_coding -s27 ulaw,embedded-shorten-v2.00\nend_head\n"
    (tmp_path / "a.sph").write_bytes(head.encode().ljust(1024) + b"ajkg\2" + bytes(range(256)))
    with pytest.raises(TimitidError, match="sph2pipe"):
        timitid.read_audio(tmp_path / "a.sph")


@pytest.mark.parametrize("features", ["mfcc", "event-targets"])
def test_a_constant_offset_changes_nothing(features):
    samples = np.r_[np.zeros(3001), speech(1)]
    plain, offset = (
        timitid.extract((samples + each, 16000), features, rate=8000) for each in (0, 0.25)
    )
    np.testing.assert_allclose(offset, plain, atol=2e-3)


@pytest.mark.parametrize(("rate", "order"), [(8000, 24), (8000, 25), (8000, 60), (4000, 59)])
def test_lsfs_are_finite_and_in_order_at_every_order(data, rate, order):
    for path in sorted(data.glob("readers/audio/*/*/*.flac"))[::100]:
        lsfs = timitid.extract(path, "lsf", rate=rate, order=order)
        assert (np.diff(lsfs, prepend=0, append=np.pi) > 0).all()
