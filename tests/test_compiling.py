"""The kernels on another CPU, and their cache."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import timitid

pytestmark = pytest.mark.slow
TESTS = Path(__file__).parent
SCRIPT = """
import logging, numpy, timitid
logging.basicConfig(level="INFO")
print(timitid.extract((numpy.sin(numpy.arange(9000.0) ** 2), 16000)).sum())
"""


def test_kernels_match_their_twins_on_a_generic_cpu():
    generic = os.environ | {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}
    files = [TESTS / "test_features.py", TESTS / "test_models.py"]
    line = [sys.executable, "-m", "pytest", "-qx", "-n0", "-p", "no:cacheprovider", *files]
    shown = subprocess.run(line, env=generic, capture_output=True, text=True)
    assert shown.returncode == 0, shown.stdout


def test_the_cache_is_outside_the_package_and_never_stale(tmp_path):
    ignored = shutil.ignore_patterns("__pycache__")
    package = shutil.copytree(Path(timitid.__file__).parent, tmp_path / "timitid", ignore=ignored)

    def run(cache, **more):
        environment = os.environ | {"NUMBA_CACHE_DIR": str(cache), "PYTHONPATH": str(tmp_path)}
        environment |= more
        line = [sys.executable, "-B", "-c", SCRIPT]
        shown = subprocess.run(line, env=environment, cwd=tmp_path, capture_output=True, check=True)
        return b"Compiling" in shown.stderr, shown.stdout

    (compiled, first), second = run(tmp_path / "cache"), run(tmp_path / "cache")
    assert compiled and second == (False, first) and not list(package.rglob("__pycache__"))

    for number, path in enumerate(tmp_path.glob("cache/*/*.nbc")):
        content = bytearray(path.read_bytes())
        content[len(content) // 2] ^= 1
        path.write_bytes(content[: -99 if number % 2 else None])
    assert run(tmp_path / "cache") == (True, first)
    assert run(tmp_path / "cache", NUMBA_CPU_NAME="generic", NUMBA_CPU_FEATURES="")[0]
    assert run(tmp_path / "cache") == (False, first)  # another CPU's code lies beside ours

    callee = package / "kernels" / "elementary.py"
    callee.write_text(callee.read_text("utf-8").replace("exponent * _LN_2", "exponent"), "utf-8")
    compiled, changed = run(tmp_path / "cache")
    assert compiled and changed != first

    (package / "kernels" / "__pycache__").touch()  # now no folder can be written
    assert run(callee / "cache") == (True, changed)
