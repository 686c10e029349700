"""What a report says of runs with known scores."""

import io
import re
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from fake_runs import both_papers, fake_run, fake_scores, text
from typer.testing import CliRunner

import timitid
from timitid.cli import app
from timitid.errors import TimitidError
from timitid.reporting import grids
from timitid.reporting.report import Report, report
from timitid.reporting.results import summarise


def table_after(title, output):
    """The rows of a printed table, split into words."""
    lines = output.splitlines()
    header, _, *rows = lines[lines.index(title) + 1 :]
    return [line.split() for line in [header, *rows]]


def test_results_and_trials_follow_from_the_scores(tmp_path):
    scores = fake_scores(skill=1.5)
    files = Report([fake_run(tmp_path, [scores], paper={scores.name: 89.8})]).files()
    (row,) = pd.read_csv(io.BytesIO(files["results.csv"])).to_dict("records")
    chosen = scores.labels[scores.matrix.argmax(axis=1)]
    correct = int(np.sum(chosen == scores.truth))
    assert list(row.items())[:9] == [
        ("model", "vq"), ("features", "mfcc"), ("size", 16), ("correct", correct), ("trials", 48),
        ("accuracy", pytest.approx(100 * correct / 48)), ("train_vectors", 10_000),
        ("test_vectors", 4_000), ("paper", 89.8),
    ]  # fmt: skip
    assert row["low"] < row["accuracy"] < row["high"]
    assert row["accuracy"] < row["top2"] < row["top5"]
    trials = pd.read_csv(io.BytesIO(files["trials.csv"]))
    assert trials["chosen"].tolist() == chosen.tolist()
    assert ((trials["rank"] == 1) == (trials["margin"] > 0)).all()
    assert (trials["correct"] == (trials["truth"] == trials["chosen"])).all()


def test_tables_have_the_papers_shapes(tmp_path):
    result = Report([both_papers(tmp_path)])
    output = str(result)
    header, *rows = table_after("Accuracy (%)", output)[:3]
    assert header == ["Size", "SEG", "paper", "SHMM2", "paper", "SHMM1", "paper"]
    accuracy = result.results.set_index(["model", "size"])["accuracy"]
    for size, row in zip((4, 8), rows, strict=True):
        ours = [f"{accuracy[model][size]:.1f}" for model in ("seg", "shmm2", "shmm1")]
        figures = [word for word in row if word not in "*="]
        assert figures == [str(size), ours[0], "87.3", ours[1], "87.3", ours[2], "87.3"]
    assert table_after("Parameters for a label", output)[1:3] == [
        ["4", "48", "48", "48"], ["8", "96", "96", "96"],
    ]  # fmt: skip
    assert "Size MFCC paper Event targets paper Event LSFs paper" in " ".join(output.split())
    vectors = ["Event", "targets", "8", "12", "2,000", "80.0%", "800", "80.0%"]
    assert vectors in table_after("Feature vectors", output)
    assert len(output.splitlines()) < 60
    assert not [line for line in output.splitlines() if line.endswith(" ")]


def test_a_crowded_grid_loses_nothing_at_80_columns(tmp_path):
    cells = [
        fake_scores(each=50, skill=2, seed=seed, model=model, features=features, floor=floor,
                    normalisation="mean-and-variance" if seed % 2 else "none")
        for seed, (model, features, floor, _) in enumerate(
            (model, features, floor, twice)
            for model in ("seg", "shmm1", "shmm2", "vq", "gmm")
            for features in ("mfcc", "event-targets")
            for floor in (0.01, 0.1)
            for twice in range(2)
        )
    ]  # fmt: skip
    result = Report([fake_run(tmp_path, cells)])
    output = str(result)
    assert max(map(len, output.splitlines())) <= 80
    assert "…" not in output
    assert all(f"{accuracy:.1f}" in output for accuracy in result.results["accuracy"])
    assert {"floor", "normalisation"} <= set(result.results)


def test_a_setting_that_follows_another_is_not_an_axis(tmp_path):
    cells = [fake_scores(bands=20, rate=8000), fake_scores(bands=24, rate=16000)]
    output = str(Report([fake_run(tmp_path, cells)]))
    assert table_after("Accuracy (%)", output)[0] == ["Size", "rate", "8000", "rate", "16000"]


def test_each_condition_has_its_own_best(tmp_path):
    cells = [
        fake_scores(40, skill=skill, size=size, condition=condition)
        for condition, skills in {"clean": (0, 4.5, 9), "white:10": (2.5, 0, 0)}.items()
        for size, skill in zip((4, 8, 16), skills, strict=True)
    ]
    results = Report([fake_run(tmp_path, cells)]).results
    assert results["standing"].tolist() == ["worse", "close", "best", "best", "worse", "worse"]


def test_equally_good_cells_are_rarely_called_worse(tmp_path):
    run, alarms = fake_run(tmp_path, []), 0
    pool = [summarise(fake_scores(40, skill=2, seed=seed), run, "") for seed in range(150)]
    random = np.random.default_rng(0)
    for _ in range(100):
        cells = [pool[index] for index in random.choice(len(pool), 15, replace=False)]
        grids.arrange(cells)
        alarms += any(cell["standing"] == "worse" for cell in cells)
    assert alarms <= 5


def test_runs_are_paired_on_identical_trials_only(tmp_path):
    good, bad = fake_scores(30, skill=9), fake_scores(30, skill=1)
    order = np.random.default_rng(0).permutation(120)
    arrays = ("matrix", "truth", "path", "audio", "speaker")
    variants = {
        "good": good,
        "bad": bad,
        "shuffled": replace(bad, **{name: getattr(bad, name)[order] for name in arrays}),
        "moved": replace(bad, path="elsewhere/" + bad.path),
        "other": replace(bad, audio=bad.audio + "0"),
    }
    for name, scores in variants.items():
        fake_run(tmp_path / name / "run", [scores])
    result = report(*(tmp_path / name / "run" for name in [*variants, "good"]))
    results = result.results.set_index("run")
    assert results["standing"].to_dict() == {
        "good/run": "best", "bad/run": "worse", "shuffled/run": "worse", "moved/run": "worse",
        "other/run": "alone",
    }  # fmt: skip
    assert results["p"]["bad/run"] == results["p"]["shuffled/run"]
    assert result.labels.groupby("run")["correct"].sum().to_dict() == results["correct"].to_dict()
    assert all(name in str(result) for name in results.index)


def test_sessions_are_given_apart(tmp_path):
    scores = replace(
        fake_scores(skill=9), session=text(["within", "within", "within", "cross"] * 12)
    )
    scores.matrix[3:24:4] *= -1
    result = Report([fake_run(tmp_path, [scores])])
    row, output = result.results.iloc[0], str(result)
    assert (row.within_correct, row.within_trials, row.cross_correct, row.cross_trials) == (
        36,
        36,
        6,
        12,
    )
    assert table_after("Accuracy (%) on within-session trials", output)[1][1] == "100.0"
    assert table_after("Accuracy (%) on cross-session trials", output)[1][1] == "50.0"


def test_unusable_recordings_and_skipped_cells_are_named(tmp_path):
    scores = fake_scores(skill=9)
    scores.matrix[:7], scores.problem[:7] = np.nan, "it is silent"
    problems = [(path, "it is silent") for path in scores.path[:7]]
    run = fake_run(tmp_path, [scores], problems=problems, skipped={"vq-512": "too few vectors"})
    result = Report([run])
    assert result.results.loc[0, ["correct", "trials", "unusable"]].tolist() == [41, 48, 7]
    output, page = str(result), result.files()["report.md"].decode()
    assert "7 unusable recordings" in output
    assert ["vq-512", "too", "few", "vectors"] in table_after("1 cell skipped", output)
    assert all(f"| {path} | it is silent |" in page for path, _ in problems)


def test_a_beam_leaves_out_what_needs_every_score(tmp_path):
    result = Report([fake_run(tmp_path, [fake_scores(beam=0), fake_scores(beam=2.5)])])
    whole, pruned = (row for _, row in result.results.iterrows())
    needy = ["top2", "top5", "eer", "min_dcf"]
    assert whole[needy].notna().all()
    assert pruned[needy].isna().all()
    assert pruned["accuracy"] == whole["accuracy"]
    assert result.trials["rank"].isna().tolist() == [False] * 48 + [True] * 48
    assert b"nan" not in result.files()["report.md"]


@pytest.mark.parametrize(("labels", "each", "score"), [(1, 1, 0), (2, 1, 0), (3, 2, np.nan)])
def test_degenerate_runs_still_report(tmp_path, labels, each, score):
    scores = replace(fake_scores(labels, each), score_seconds=0.0, parameters=0)
    scores.matrix[:] = score
    result = Report([fake_run(tmp_path, [scores])])
    assert result.results["correct"][0] == (labels == 1)
    assert "nan" not in str(result) + result.files()["report.html"].decode()


def test_memory_holds_one_matrix_at_a_time(tmp_path):
    run = fake_run(tmp_path, (fake_scores(1140, size=size) for size in range(1, 7)))
    tracemalloc.start()
    files = Report([run]).files()
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < 4.5 * (4560 * 1140 * 4)
    assert len(files["report.html"]) < 50_000


def test_pages_need_no_slow_import(tmp_path):
    both_papers(tmp_path)
    script = (
        "import sys; from timitid.reporting.report import report; report(sys.argv[1]).files();"
        "print({'matplotlib', 'scipy', 'numba'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script, tmp_path]).strip() == b"set()"


def test_the_command_prints_and_writes_only_when_asked(tmp_path):
    fake_run(tmp_path / "run", [fake_scores()])
    before = sorted(tmp_path.rglob("*"))
    result = CliRunner().invoke(app, ["report", str(tmp_path / "run")])
    assert "Accuracy (%)" in result.stdout
    assert sorted(tmp_path.rglob("*")) == before
    with pytest.raises(TimitidError, match="not a run's folder"):
        report(tmp_path)


def test_an_interrupted_run_reports_what_it_has(tmp_path):
    cells = [fake_scores(size=4), fake_scores(size=8)]
    fake_run(tmp_path, cells)
    (tmp_path / f"scores/{cells[1].name}.h5").unlink()
    result = report(tmp_path)
    assert result.results["size"].tolist() == [4]
    assert f"{cells[1].name} it has no scores yet" in " ".join(str(result).split())
    (tmp_path / f"scores/{cells[0].name}.h5").unlink()
    with pytest.raises(TimitidError, match="no cell has scores"):
        report(tmp_path)


def test_a_diagonal_is_a_list_with_a_label_of_its_own_and_no_empty_chart(voices, tmp_path):
    grids = [{"model": "vq", "size": 16}, {"model": "gmm", "size": 4}]
    timitid.sweep(voices, config={"grid": grids}, out=tmp_path / "a").export(tmp_path / "paper")
    rows = (tmp_path / "a/report.md").read_text().split("**Accuracy (%)**")[1].split("\n\n")[1]
    assert rows.startswith("| Model | Size | Accuracy (%) |") and "|  |" not in rows
    labels = [re.findall(r"label\{(.*)\}", path.read_text()) for path in tmp_path.glob("*/*/*.tex")]
    assert len({label for (label,) in labels}) == len(labels) > 3
    assert ["tab:voices-a:results-accuracy"] in labels
    assert not list(tmp_path.glob("paper/figures/*accuracy-against-size*"))
    timitid.sweep(voices, model="vq", size=16).export(tmp_path / "one")
    assert not list(tmp_path.glob("one/figures/*accuracy*"))
