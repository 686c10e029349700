import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def data():
    """The folder of real speech that TIMITID_TEST_DATA names."""
    folder = os.environ.get("TIMITID_TEST_DATA")
    if not folder:
        pytest.skip("TIMITID_TEST_DATA is not set")
    return Path(folder).resolve()


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("TIMITID_NO_SKIPS"):
        report.outcome, report.longrepr = "failed", f"{report.longrepr[2]} (TIMITID_NO_SKIPS)"
    return report
