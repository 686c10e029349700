"""Interrupted, extended and changed sweeps, and what they may do to a folder."""

import errno
import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
import soundfile
from commands import line, run
from recordings import save, speech
from test_sweep import VQ, matrices

import timitid
from timitid.corpora.reading import read_corpus
from timitid.experiments import blocks, folder, keys
from timitid.models.vq import Vq
from timitid.store.run import Run

GRID = ["--model", "vq,shmm1", "--features", "mfcc,event-targets", "--size", "2,4,8"]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals")


@pytest.fixture
def interruptible():
    """A shell's background jobs ignore Ctrl-C, and so would their children."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


def stamps(place, pattern="*/*.h5"):
    return {path: path.stat().st_mtime_ns for path in place.glob(pattern)}


def contents(place):
    return {path.read_bytes() for path in place.rglob("*") if path.is_file()}


def started(place, *arguments):
    """A sweep that has got as far as claiming its folder."""
    process = subprocess.Popen(
        line("sweep", *arguments, "--out", place), stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    lock = place / ".timitid-run"
    before = lock.exists() and lock.stat().st_mtime_ns
    while process.poll() is None and (lock.exists() and lock.stat().st_mtime_ns) == before:
        time.sleep(0.005)
    return process


@pytest.fixture(scope="module")
def whole(voices, tmp_path_factory):
    place = tmp_path_factory.mktemp("whole")
    assert run("sweep", voices, *GRID, "--out", place).returncode == 0
    return place


def test_a_larger_grid_decodes_nothing_and_trains_only_new_cells(voices, tmp_path, monkeypatch):
    timitid.sweep(voices, out=tmp_path, **VQ)
    before, sizes, fit = stamps(tmp_path), set(), Vq.fit_label
    monkeypatch.setattr(blocks, "examine", None)
    monkeypatch.setattr(Vq, "fit_label", lambda self, x: sizes.add(self.size) or fit(self, x))
    assert len(timitid.sweep(voices, model="vq", size=[4, 8], out=tmp_path).results) == 2
    assert sizes == {8} and before.items() < stamps(tmp_path).items()
    assert not (tmp_path / "earlier").exists()


@pytest.mark.parametrize("change", ["train", "test", "added", "split", "code"])
def test_a_stale_result_is_never_reused(own_voices, tmp_path, monkeypatch, change):
    timitid.sweep(own_voices, out=tmp_path / "run", **VQ)
    manifest, first = own_voices / "manifest.csv", Run.load(tmp_path / "run").cells
    path = own_voices / "voice0003" / ("06.wav" if change == "test" else "01.wav")
    status, backwards = path.stat(), soundfile.read(path)[0][::-1]
    if change in ("train", "test"):
        path.write_bytes(path.read_bytes()[:-20_000] + bytes(20_000))
        os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    elif change == "added":
        soundfile.write(own_voices / "new.wav", backwards, 16000)
        manifest.write_text(manifest.read_text() + "new.wav,voice0003,F,1,train,yes\n")
    elif change == "split":
        manifest.write_text(manifest.read_text().replace("train", "test", 1))
    else:
        monkeypatch.setattr(keys, "code_version", lambda: "later")
    for name in ("run", "fresh"):
        timitid.sweep(own_voices, out=tmp_path / name, **VQ)
    assert Run.load(tmp_path / "run").cells != first
    np.testing.assert_equal(matrices(tmp_path / "run"), matrices(tmp_path / "fresh"))
    assert Run.load(tmp_path / "run" / "earlier" / "1").cells == first


@posix
@pytest.mark.slow
def test_kills_at_random_moments_lose_nothing(voices, whole, tmp_path):
    """TIMITID_KILLS sets how many."""
    random, place, killed = np.random.default_rng(0), tmp_path / "run", 0
    process, began = started(place, voices, *GRID), time.monotonic()
    process.communicate()
    span = time.monotonic() - began
    while killed < int(os.environ.get("TIMITID_KILLS", "5")):
        if (place / "report.html").exists():
            np.testing.assert_equal(matrices(place), matrices(whole))
            shutil.rmtree(place)
        finished, process = stamps(place, "scores/*.h5"), started(place, voices, *GRID)
        time.sleep(random.uniform(0, span))
        process.kill()
        assert b"Error" not in process.communicate()[1]
        killed += process.returncode == -signal.SIGKILL
        assert finished.items() <= stamps(place).items()
    assert run("sweep", voices, *GRID, "--out", place).returncode == 0
    np.testing.assert_equal(matrices(place), matrices(whole))
    assert {p.relative_to(place) for p in place.rglob("*")} == {
        p.relative_to(whole) for p in whole.rglob("*")
    }


@posix
def test_ctrl_c_ends_a_run_quietly_and_a_second_run_is_refused_meanwhile(
    voices, tmp_path, interruptible
):
    process = started(
        tmp_path, voices, "--model", "shmm2", "--size", ",".join(map(str, range(2, 150)))
    )
    while not stamps(tmp_path, "scores/*.h5"):
        time.sleep(0.01)
    with pytest.raises(timitid.TimitidError, match="Another run is using"):
        timitid.sweep(voices, out=tmp_path, **VQ)
    process.send_signal(signal.SIGINT)
    assert b"Traceback" not in process.communicate()[1] and process.returncode == 130
    assert len(timitid.report(tmp_path).results) == len(stamps(tmp_path, "scores/*.h5")) < 148


def test_a_full_disk_at_any_write_is_named_and_loses_nothing(voices, tmp_path, monkeypatch):
    timitid.sweep(voices, out=tmp_path / "whole", **VQ)
    replace, room = Path.replace, 0

    def until_full(self, target):
        nonlocal room
        room -= 1
        if room < 0:
            raise OSError(errno.ENOSPC, "No space left on device")
        return replace(self, target)

    for writes in range(14):
        place, room = tmp_path / str(writes), writes
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", until_full)
            with pytest.raises(timitid.TimitidError, match="No space left"):
                timitid.sweep(voices, out=place, jobs=1, **VQ)
        timitid.sweep(voices, out=place, **VQ)
        np.testing.assert_equal(matrices(place), matrices(tmp_path / "whole"))


@pytest.mark.parametrize("damage", ["cut", "emptied", "swapped"])
def test_any_damaged_file_is_made_again(voices, tmp_path, damage):
    grid, whole = {"model": "vq", "size": [2, 4], "rate": [8000, 16000]}, tmp_path / "whole"
    timitid.sweep(voices, out=whole, **grid)
    files = sorted(path.relative_to(whole) for path in whole.rglob("*") if path.is_file())
    for number, name in enumerate(files):
        place, content = shutil.copytree(whole, tmp_path / str(number)), (whole / name).read_bytes()
        other = (whole / files[number - 1]).read_bytes()
        (place / name).write_bytes(
            {"cut": content[: len(content) // 2], "emptied": b""}.get(damage, other)
        )
        (place / "scores" / "vq-mfcc-2.h5").unlink()
        timitid.sweep(voices, out=place, **grid)
        np.testing.assert_equal(matrices(place), matrices(whole))
        assert (place / "split.csv").read_bytes() == (whole / "split.csv").read_bytes()


def test_a_different_experiment_keeps_the_earlier_one_whole(voices, tmp_path):
    first = timitid.sweep(voices, model="vq", size=[2, 4], out=tmp_path).results
    (tmp_path / "report.md").write_text("my notes")
    (tmp_path / "models" / "mine.h5").write_text("my model")
    before = contents(tmp_path)
    timitid.sweep(voices, model="vq", size=[4, 8], out=tmp_path)
    assert before <= contents(tmp_path)
    assert timitid.report(tmp_path / "earlier" / "1").results.equals(first)
    assert sorted(matrices(tmp_path)) == ["vq-mfcc-4", "vq-mfcc-8"]


@pytest.mark.parametrize("name", [*folder.INPUTS, *folder.REPORTS, "models/vq-mfcc-4.h5", "run.h5"])
def test_a_users_files_are_left_where_they_are(voices, tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(timitid.TimitidError, match="not written by timitid"):
        timitid.sweep(voices, out=tmp_path, **VQ)
    assert contents(tmp_path) == {b"mine"} and (tmp_path / name).exists()


def test_nothing_is_written_into_a_corpus(own_voices):
    before = sorted(own_voices.rglob("*"))
    for corpus, out in (own_voices, "run"), (own_voices / "manifest.csv", "voice0001/run"):
        with pytest.raises(timitid.TimitidError, match="within the corpus"):
            timitid.sweep(corpus, out=own_voices / out, **VQ)
    assert sorted(own_voices.rglob("*")) == before


@pytest.mark.parametrize("change", ["seed", "noise", "label"])
def test_nor_is_one_of_another_noise_or_label(voices, tmp_path, change):
    noise, table = tmp_path / "noise.wav", read_corpus(voices).table[["path", "speaker", "split"]]
    options = {"condition": f"noise:{save(noise, speech(0, 3))}:0", **VQ}
    timitid.sweep(table := table.assign(name=table["speaker"]), out=tmp_path / "run", **options)
    if change == "noise":
        save(noise, speech(1, 3))
    options |= {"seed": {"seed": 1}, "label": {"label": "name"}}.get(change, {})
    for name in ("run", "fresh"):
        timitid.sweep(table, out=tmp_path / name, **options)
    np.testing.assert_equal(matrices(tmp_path / "run"), matrices(tmp_path / "fresh"))
    model = timitid.Trained.load(tmp_path / "run/models/vq-mfcc-4.h5")
    assert model.recipe.label == options.get("label", "speaker")
