# /// script
# dependencies = ["nox>=2026.12"]
# ///
"""The project's tasks. Those on real speech take the folder that TIMITID_TEST_DATA names."""

import os
from pathlib import Path

import nox

PEERS = (
    "faiss-cpu",
    "hmmlearn",
    "kaldi-native-fbank",
    "pysptk",
    "scikit-learn",
    "sherpa-onnx",
    "setuptools<80",
)

nox.options.sessions = ["lint", "types", "tests", "slow", "hmmlearn"]
nox.options.reuse_venv = "yes"


@nox.session
def lint(session: nox.Session) -> None:
    session.install("ruff~=0.17.8", "import-linter~=2.18")
    session.run("ruff", "check")
    session.run("ruff", "format", "--check")
    session.run("lint-imports", "--no-cache")


@nox.session
def types(session: nox.Session) -> None:
    session.install("-e", ".[dask]", "mypy~=2.5.0", "pandas-stubs", "types-requests")
    session.run("mypy")


@nox.session
def tests(session: nox.Session) -> None:
    session.install("-e", ".[test]")
    session.run("pytest", *session.posargs)


@nox.session
def slow(session: nox.Session) -> None:
    """The tests that the usual run leaves out."""
    session.install("-e", ".[test]")
    session.run("pytest", "-m", "slow")


@nox.session
def hmmlearn(session: nox.Session) -> None:
    """Check Viterbi against hmmlearn, which has no wheel and so needs a C++ compiler."""
    session.install("-e", ".[test]", "hmmlearn")
    session.run("pytest", "-n0", "tests/oracle_hmmlearn.py")


@nox.session
def transformers(session: nox.Session) -> None:
    """Test the extra of that name, which brings PyTorch, with small models from the hub."""
    session.install("-e", ".[transformers]", "pytest-xdist")
    session.run("pytest", "-n0", "tests/extra_transformers.py", env={"TIMITID_TEST_HUB": "1"})


@nox.session
def bench(session: nox.Session) -> None:
    """Time every stage beside its peer, then how timitid scales. Run nothing else meanwhile."""
    session.install("-e", ".[dask]", *PEERS)
    readers = _data(session) / "readers" / "same-session.csv"
    one_thread = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    for script in session.posargs or ["peers", "scaling", "trials"]:
        session.run("python", f"benchmarks/{script}.py", readers, env=one_thread)


@nox.session
def reports(session: nox.Session) -> None:
    """Make reports/reference again."""
    session.install("-e", ".[transformers]", "scikit-learn")
    session.run("python", "benchmarks/reference.py", _data(session))
    for script in ("recognition", "calibration", "diarization"):
        session.run("python", f"benchmarks/{script}.py", _data(session))


def _data(session: nox.Session) -> Path:
    if not os.environ.get("TIMITID_TEST_DATA"):
        session.error(
            "Set TIMITID_TEST_DATA to the folder of real speech: see docs/architecture.md."
        )
    return Path(os.environ["TIMITID_TEST_DATA"]).resolve()


if __name__ == "__main__":
    nox.main()
