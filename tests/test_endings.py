"""Whatever goes wrong around a command, it ends in one sentence, or just works."""

import os
import resource
import subprocess
import sys

import pytest
from commands import line, run

import timitid


def sentence(shown, cause):
    return shown.returncode == 1 and "Traceback" not in shown.stderr and cause in shown.stderr


@pytest.fixture(scope="module")
def model(voices, tmp_path_factory):
    path = tmp_path_factory.mktemp("endings") / "m.h5"
    timitid.train({"李" * 300: voices / "voice0001"}, path, model="cosine", features="mfcc")
    return path


def test_output_that_is_full_closed_or_in_another_locale(model, voices):
    arguments = line("identify", model, voices / "voice0001/01.wav", "--format", "csv")
    options = {"stderr": subprocess.PIPE, "encoding": "utf-8"}
    with open("/dev/full", "w") as full:  # noqa: PTH123
        assert sentence(subprocess.run(arguments, stdout=full, **options), "No space left")
    closed = subprocess.run(arguments, preexec_fn=lambda: os.close(1), **options)
    assert sentence(closed, "Cannot write the output")
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    assert "李" * 300 in subprocess.run(arguments, stdout=-1, env=windows, **options).stdout


def test_no_jit_and_no_memory(model, voices, tmp_path):
    plain = os.environ | {"NUMBA_DISABLE_JIT": "1"}
    assert sentence(run("identify", model, voices, env=plain), "unset NUMBA_DISABLE_JIT")

    def little():
        resource.setrlimit(resource.RLIMIT_AS, (3 << 30, 3 << 30))

    (tmp_path / "huge.csv").touch()
    os.truncate(tmp_path / "huge.csv", 8 << 30)
    assert sentence(run("corpus", tmp_path / "huge.csv", preexec_fn=little), "Out of memory")


def test_names_that_are_too_long_and_links_to_themselves(voices, tmp_path):
    (loop := tmp_path / "loop").symlink_to("loop")
    condition, options = f"white:1.{'0' * 300}1", {"model": "vq", "size": 2}
    assert len(timitid.sweep(voices, condition=condition, out=tmp_path / "a", **options).results)
    for bad in loop, tmp_path / ("x" * 300):
        for call in (
            lambda bad=bad: timitid.sweep(bad),
            lambda bad=bad: timitid.sweep(voices, out=bad, **options),
            lambda bad=bad: timitid.sweep(voices, condition=f"noise:{bad}:10"),
            lambda bad=bad: timitid.train({"a": bad}, tmp_path / "m.h5", **options),
            lambda bad=bad: timitid.enroll(bad, "a", voices / "voice0001"),
            lambda bad=bad: timitid.extract_corpus(voices, bad / "x.npz"),
            lambda bad=bad: timitid.inspect(bad),
            lambda bad=bad: timitid.report(tmp_path / "a", out=bad),
        ):
            with pytest.raises(timitid.TimitidError):
                call()


def test_a_script_exits_after_its_sweep_has_failed(voices):
    """Other families' tasks are still queued then, and their threads must not wait for ever."""
    script = f"""
import time, timitid.experiments.tasks
def fail(*_):
    time.sleep(0.2)
    raise timitid.TimitidError("The task failed.")
timitid.experiments.tasks.fit_to_vectors = fail
timitid.sweep({str(voices)!r}, model=["vq", "gmm", "seg"], size=4, jobs=1)
"""
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=120)
    assert shown.stderr.endswith(b"The task failed.\n")
