"""The manual: its examples run, its links lead somewhere, and it names every setting."""

import re
import shlex
import subprocess
import sys
from importlib import import_module
from operator import attrgetter
from pathlib import Path

import pytest
from recordings import tiny_network
from typer.main import get_command

import timitid
from timitid.cli import app

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("[dr]*/README.md")]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: str(page.relative_to(ROOT)))


@each([page for page in PAGES if blocks(page, "python")])
def test_python_examples_run(page, tmp_path):
    run_example("\n".join(blocks(page, "python")), tmp_path)


@pytest.mark.slow
@each(sorted(ROOT.glob("tests/released/*.txt")))
def test_the_examples_of_released_manuals_still_run(page, tmp_path):
    run_example(page.read_text("utf-8"), tmp_path)


def test_the_examples_in_docstrings_run(tmp_path, monkeypatch):
    monkeypatch.setenv("TIMITID_NETWORK", str(tiny_network(tmp_path / "tiny.onnx")))
    names = sorted(timitid.__all__, key=lambda name: (name != "train", name[:2] == "re"))  # by need
    text = "".join(getattr(timitid, name).__doc__ for name in names)
    run_example("\n".join(["import timitid", *re.findall(">>> (.*)", text)]), tmp_path)


def run_example(code, tmp_path):
    timitid.write_voices(tmp_path / "voices", 12)
    (tmp_path / "example.py").write_text(code, "utf-8")
    shown = subprocess.run([sys.executable, "example.py"], cwd=tmp_path, capture_output=True)
    assert shown.returncode == 0, shown.stderr.decode()


@each([page for page in PAGES if blocks(page, "toml")])
def test_toml_examples_sweep(page, voices, tmp_path):
    for text in blocks(page, "toml"):
        (tmp_path / "example.toml").write_text(text)
        assert len(timitid.sweep(voices, config=tmp_path / "example.toml").results) > 3


@each([page for page in PAGES if blocks(page, "console")])
def test_commands_parse(page):
    commands = get_command(app).commands
    for line in re.findall(r"^timitid (.*)", "".join(blocks(page, "console")), re.M):
        name, *arguments = shlex.split(line, comments=True)
        assert commands[name].make_context(name, arguments).params


@each(PAGES)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


def test_every_setting_and_public_name_is_documented():
    manual = "".join(page.read_text("utf-8") for page in PAGES)
    kinds = [*timitid.MODELS.values(), *timitid.FEATURES.values()]
    names = {*timitid.__all__, *(name for kind in kinds for name in kind.names())}
    assert not {name for name in names if not re.search(rf"[`.]{name}\b", manual)}
    assert all(getattr(timitid, name).__doc__ for name in timitid.__all__)


def test_ci_runs_the_readmes_test_command():
    (command,) = re.findall(r"^.*pytest$", (ROOT / "README.md").read_text("utf-8"), re.M)
    assert command in (ROOT / ".ci" / "run").read_text()


def test_the_functions_that_stand_for_the_papers_equations_exist():
    named = re.findall(r"`([\w/]+)\.py`, `([\w.]+)`", (ROOT / "docs/methods.md").read_text("utf-8"))
    assert len(named) > 10
    for module, name in named:
        assert callable(attrgetter(name)(import_module(f"timitid.{module.replace('/', '.')}")))
