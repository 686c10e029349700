"""Sweeps on real Dask processes, on loopback."""

import os
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import distributed
import numpy as np
import pytest
from commands import line, run
from recordings import tiny_network
from test_sweep import VQ, matrices

import timitid
from timitid.experiments.keys import code_version
from timitid.experiments.workers import connect


def free_address():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        return f"tcp://127.0.0.1:{unused.getsockname()[1]}"


@contextmanager
def dask(*arguments, **options):
    local = ["--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    command = [sys.executable, "-m", "dask", *arguments, *local]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def worker(address, **options):
    return dask(
        "worker", address, "--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", **options
    )


@pytest.fixture
def client():
    address = free_address()
    with dask("scheduler", "--host", address), distributed.Client(address, timeout=60) as connected:
        yield connected


@pytest.mark.slow
def test_results_equal_the_local_run_when_a_worker_is_killed(client, tmp_path):
    corpus = timitid.write_voices(tmp_path / "voices", 30)
    address, grid = client.scheduler.address, ["--model", "vq,shmm2,gmm", "--size", "2,4,8,16"]
    grid += ["--features", "mfcc,event-targets", "--condition", "clean,white:10"]
    with worker(address) as doomed, worker(address):
        client.wait_for_workers(2)
        arguments = line("sweep", corpus, *grid, "--out", tmp_path / "far", "--scheduler", address)
        with subprocess.Popen(arguments, stdout=subprocess.DEVNULL) as sweep:
            while sweep.poll() is None and not list((tmp_path / "far").glob("models/*.h5")):
                time.sleep(0.01)
            doomed.kill()
            assert sweep.poll() is None
        assert sweep.returncode == 0
        timitid.sweep(corpus, scheduler=client, out=tmp_path / "api", **VQ)
        embedded = {"features": "embedding", "network": tiny_network(tmp_path / "tiny.onnx")}
        for name, scheduler in ("there", client), ("here", None):
            timitid.sweep(corpus, scheduler=scheduler, out=tmp_path / name, **embedded)
    np.testing.assert_allclose(
        *(matrices(tmp_path / n).popitem()[1] for n in ("there", "here")), atol=1e-5
    )
    run("sweep", corpus, *grid, "--out", tmp_path / "near")
    near = matrices(tmp_path / "near")
    assert len(near) == 48
    np.testing.assert_equal(matrices(tmp_path / "far"), near)
    np.testing.assert_equal(matrices(tmp_path / "api")["vq-mfcc-4"], near["vq-mfcc-4"])


def test_an_unreachable_scheduler_is_named(voices, tmp_path):
    shown = run("sweep", voices, "--out", tmp_path, "--scheduler", address := free_address())
    assert shown.stderr == f"Error: No Dask scheduler answers at {address}.\n"


def test_a_worker_with_another_version_is_named(client, voices, tmp_path):
    other = shutil.copytree(Path(timitid.__file__).parent, tmp_path / "other" / "timitid")
    start = other / "__init__.py"
    start.write_text(start.read_text().replace(timitid.__version__, "0.0.1"))
    options = {"env": os.environ | {"PYTHONPATH": str(other.parent)}, "cwd": tmp_path}
    with worker(client.scheduler.address, **options), pytest.raises(timitid.TimitidError) as error:
        timitid.sweep(voices, scheduler=client, out=tmp_path / "run", **VQ)
    assert "has timitid 0.0.1" in str(error.value) and code_version() in str(error.value)


def test_a_worker_that_cannot_see_a_file_is_named_at_the_start_and_later(client, tmp_path):
    path, refusal = tmp_path / "seen", pytest.raises(timitid.TimitidError, match="cannot see")
    with worker(client.scheduler.address):
        with refusal, connect(None, client, [str(path)]):
            pass
        path.touch()
        with connect(None, client, [str(path)]) as workers:
            assert workers.run([os.getpid]) != [os.getpid()]
            path.unlink()
            with refusal:
                workers.run([os.getpid])


def test_a_scheduler_with_no_workers_is_given_up(client, voices, tmp_path, monkeypatch, caplog):
    monkeypatch.setattr("timitid.experiments.workers._PATIENCE", 0.5)
    with pytest.raises(timitid.TimitidError, match="no worker"):
        timitid.sweep(voices, out=tmp_path / "run", scheduler=client.scheduler.address)
    assert "Waiting" in caplog.text


def test_a_scheduler_that_dies_ends_the_run_in_a_sentence(voices, tmp_path):
    with dask("scheduler", "--host", address := free_address()) as scheduler, worker(address):
        distributed.Client(address, timeout=60).close()
        arguments = line("sweep", voices, "--out", tmp_path / "run", "--scheduler", address)
        with subprocess.Popen(arguments, stderr=subprocess.PIPE, text=True) as sweep:
            while not (tmp_path / "run/features").exists() and sweep.poll() is None:
                time.sleep(0.01)
            scheduler.kill()
            said = sweep.communicate(timeout=60)[1]
    assert sweep.returncode == 1 and "lost its workers" in said and "Traceback" not in said
