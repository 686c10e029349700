import os
import shutil
from pathlib import Path

import numpy as np
import pytest
import soundfile
from recordings import save

import timitid

# No test finds a network unless it asks for one, whatever this machine has.
os.environ.pop("TIMITID_NETWORK", None)
if not os.environ.get("TIMITID_TEST_HUB"):
    os.environ |= {"HF_HUB_OFFLINE": "1", "HF_HOME": str(Path(__file__).with_name("no-cache"))}


@pytest.fixture(scope="session")
def data():
    """The folder of real speech that TIMITID_TEST_DATA names."""
    folder = os.environ.get("TIMITID_TEST_DATA")
    if not folder:
        pytest.skip("TIMITID_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def voices(tmp_path_factory):
    """A small corpus of synthetic voices, which no test may change."""
    folder = tmp_path_factory.mktemp("corpus") / "voices"
    return timitid.write_voices(folder, 6, train=4, test=2, seconds=2.0).parent


@pytest.fixture(scope="session")
def memos(tmp_path_factory):
    """Recordings of several chunks, with pauses for VAD to cut."""
    folder = tmp_path_factory.mktemp("memos")
    timitid.write_voices(folder, 3, train=2, test=1, seconds=7.0)
    for path in folder.glob("*/*.wav"):
        samples = soundfile.read(path)[0]
        save(path, np.r_[samples[:50_000], samples[:30_000] / 1000, samples[50_000:]])
    return folder


@pytest.fixture
def network(data, monkeypatch):
    """A copy of the default speaker network, which `train` then uses."""
    if not (path := data.with_name("networks") / "campplus.onnx").exists():
        pytest.skip(f"{path} does not exist")
    monkeypatch.setenv("TIMITID_NETWORK", str(path))
    return path


@pytest.fixture
def own_voices(voices, tmp_path):
    return shutil.copytree(voices, tmp_path / "voices")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("TIMITID_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]} (TIMITID_NO_SKIPS)"
    return report
