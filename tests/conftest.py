import os
import shutil
from pathlib import Path

import pytest

import timitid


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


@pytest.fixture
def own_voices(voices, tmp_path):
    return shutil.copytree(voices, tmp_path / "voices")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("TIMITID_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]} (TIMITID_NO_SKIPS)"
    return report
