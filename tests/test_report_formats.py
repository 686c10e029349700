"""The page in a browser, the exports, and users' text in every format."""

import html
import json
import os
import re
import shutil
import subprocess
from xml.etree import ElementTree

import pandas as pd
import pytest
from fake_runs import both_papers, fake_run, fake_scores
from markdown_it import MarkdownIt

import timitid
from timitid.corpora.reading import read_corpus
from timitid.errors import TimitidError
from timitid.reporting.report import Report, report
from timitid.store.ownership import write_own

AWKWARD = [
    "=1+1", "<b>", "[red]", "a|b", "50%_x", r"$\x$", "*a*", "_a_", "`a`", "&amp;", ":smile:",
    "a--b", "#{~^}", "Zoë", "007", "NA",
]  # fmt: skip

MEASURE = """<script>
const all = selector => [...document.querySelectorAll(selector)];
all("details").forEach(details => details.open = true);
const outside = (a, b) => a.left < b.left - 1 || a.right > b.right + 1 || a.top < b.top - 1
    || a.bottom > b.bottom + 1;
const box = element => element.getBoundingClientRect();
document.body.textContent = JSON.stringify({
    entries: all("td").map(cell => cell.innerText),
    curves: all("svg polyline").filter(line => box(line).width > 20).length,
    clipped: all("svg text, svg path").filter(e => outside(box(e), box(e.closest("svg")))).length,
    overflow: document.documentElement.scrollWidth - document.documentElement.clientWidth,
    foreign: all("b, img, link, [src], [href]").length,
});
</script>"""


@pytest.fixture(scope="module")
def awkward(tmp_path_factory):
    """A synthetic run that holds awkward text wherever a user's can be, and its exports."""
    folder = tmp_path_factory.mktemp("awkward")
    cells = [fake_scores(AWKWARD, skill=1, size=size) for size in (4, 8)]
    problems = [(f"{name}.wav", "it is silent") for name in AWKWARD[:5]]
    changes = {"corpus": "[red]<b>$_$", "notes": ["\x1b[2J"], "config": 'a = "```<b>"'}
    fake_run(folder, cells, synthetic=True, problems=problems, **changes)
    return report(folder, out=folder / "out"), folder / "out"


def program(*names):
    return next(filter(None, map(shutil.which, names)), None) or pytest.skip(f"no {names[0]}")


def in_browser(page, folder, width):
    (folder / "page.html").write_bytes(page + MEASURE.encode())
    command = [
        program("chromium", "chromium-browser", "google-chrome"), "--headless", "--disable-gpu",
        "--disable-quic", "--no-first-run", "--disable-background-networking", "--disable-sync",
        "--disable-component-update", f"--user-data-dir={folder / 'profile'}",
        f"--window-size={width},900", "--dump-dom", (folder / "page.html").as_uri(),
    ]  # fmt: skip
    if hasattr(os, "geteuid") and os.geteuid() == 0:
        command.append("--no-sandbox")
    dom = subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
    return json.loads(html.unescape(re.search("<body>(.*)</body>", dom, re.DOTALL)[1]))


def test_the_page_in_a_browser(tmp_path):
    result = Report([both_papers(tmp_path, labels=114)])
    seen = in_browser(result.files()["report.html"], tmp_path, 1200)
    assert (seen["curves"], seen["clipped"], seen["overflow"], seen["foreign"]) == (24, 0, 0, 0)
    assert {f"{correct} / 456" for correct in result.results["correct"]} <= set(seen["entries"])


def test_text_stays_text_in_a_narrow_browser(awkward, tmp_path):
    seen = in_browser((awkward[1] / "report.html").read_bytes(), tmp_path, 500)
    assert set(AWKWARD) <= set(seen["entries"])
    assert (seen["clipped"], seen["overflow"], seen["foreign"]) == (0, 0, 0)


def test_text_stays_text_on_the_terminal(awkward):
    output = str(awkward[0])
    assert all(f"{name}.wav" in output for name in AWKWARD[:5])
    assert "[red]<b>$_$" in output
    assert "\x1b" not in output


def test_text_stays_text_in_markdown(awkward):
    source = (awkward[1] / "report.md").read_text(encoding="utf-8")
    rendered = MarkdownIt().enable(["table", "strikethrough"]).render(source)
    assert set(AWKWARD) <= set(map(html.unescape, re.findall("<td[^>]*>([^<]*)</td>", rendered)))
    assert "<b>" not in rendered


def test_text_is_no_formula_in_a_spreadsheet(awkward):
    for name in ("trials.csv", "labels.csv"):
        content = (awkward[1] / name).read_text(encoding="utf-8")
        assert "=1+1" in content
        assert not re.search('(^|,)"?=', content, re.MULTILINE)
    assert set(awkward[0].trials["truth"]) == set(AWKWARD)


def test_text_stays_text_in_figures(awkward):
    source = next(awkward[1].rglob("*confusion-matrix.svg")).read_text(encoding="utf-8")
    texts = ElementTree.fromstring(source).iter("{http://www.w3.org/2000/svg}text")
    assert set(AWKWARD) <= {each.text for each in texts}


def test_text_is_escaped_in_latex(awkward):
    source = next(awkward[1].rglob("*accuracy-by-label.tex")).read_text(encoding="utf-8")
    assert {line.partition(" & ")[0] for line in source.splitlines()} >= {
        r"\toprule", r"50\%\_x", r"\textless{}b\textgreater{}", "{[}red{]}", r"a\textbar{}b",
        r"\$\textbackslash{}x\$", "{*}a{*}", "a-{}-b", r"\&amp;",
    }  # fmt: skip


def test_every_output_declares_synthetic_voices(awkward):
    result, out = awkward
    files = [path for path in out.rglob("*.*") if path.suffix not in ("", ".pdf")]
    assert {path.suffix for path in files} == {".csv", ".md", ".html", ".tex", ".svg"}
    assert all(b"synthetic" in path.read_bytes() for path in files)
    assert "synthetic" in str(result)
    assert all(path.with_suffix(".pdf").read_bytes()[:4] == b"%PDF" for path in out.rglob("*.svg"))


def test_an_export_replaces_only_what_timitid_wrote(tmp_path):
    fake_run(tmp_path, [fake_scores(skill=9)])
    write_own(tmp_path, {"report.md": b"from the sweep"})
    report(tmp_path, out=tmp_path)
    assert (tmp_path / "report.md").read_text(encoding="utf-8").startswith("# Identifying")
    (tmp_path / "report.md").write_text("my notes")
    with pytest.raises(TimitidError, match=r"report\.md was not written by timitid"):
        report(tmp_path, out=tmp_path)


def test_a_users_files_are_never_replaced(tmp_path):
    write_own(tmp_path, {"a.txt": b"1", "tables/b.tex": b"1"})
    write_own(tmp_path, {"a.txt": b"2", "tables/b.tex": b"2"})
    (tmp_path / "tables/b.tex").write_bytes(b"edited")
    with pytest.raises(TimitidError, match="edited since"):
        write_own(tmp_path, {"a.txt": b"3", "tables/b.tex": b"3"})
    assert (tmp_path / "a.txt").read_bytes() == b"2"
    assert (tmp_path / "tables/b.tex").read_bytes() == b"edited"
    for folder, name in ((tmp_path, "tables"), (tmp_path / "a.txt", "c")):
        with pytest.raises(TimitidError, match="Cannot write"):
            write_own(folder, {name: b""})


def test_each_swept_number_gets_its_own_chart(tmp_path):
    cells = [
        fake_scores(points=points, event_rate=rate, skill=rate / 9)
        for points in (3, 5)
        for rate in (7.5, 20.0)
    ]
    page = Report([fake_run(tmp_path, [*cells, fake_scores(model="gmm")])]).files()["report.html"]
    charts = dict(re.findall(r'aria-label="Accuracy against (.*?)"(.*?)</svg>', page.decode()))
    assert list(charts) == ["points", "event rate", "scoring time", "model size"]
    assert re.findall("<title>(.*?)<", charts["event rate"]) == ["points 3", "points 5"]
    assert all(f">{tick}</text>" in charts["event rate"] for tick in ("7.5", "20"))


def test_awkward_labels_come_through_a_real_sweep(tmp_path):
    timitid.write_voices(tmp_path / "voices", len(AWKWARD))
    table = read_corpus(tmp_path / "voices").table
    names = dict(zip(table["label"].unique(), AWKWARD, strict=True))
    manifest = pd.DataFrame({"path": table["path"], "speaker": table["label"].map(names)})
    result = timitid.sweep(manifest, model="vq", size=1, condition="white:0", out=tmp_path / "run")
    assert set(result.trials["truth"]) == set(AWKWARD)
    assert set(read_corpus(tmp_path / "run/split.csv").table["label"]) == set(AWKWARD)
    page = (tmp_path / "run/report.html").read_text(encoding="utf-8")
    assert set(AWKWARD) <= set(map(html.unescape, re.findall("<td[^>]*>([^<]*)</td>", page)))
    listed = str(timitid.inspect(next(tmp_path.glob("run/models/*.h5"))))
    assert set(AWKWARD) <= set(listed.split())
