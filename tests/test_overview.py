import subprocess
import sys

from recordings import save, speech, touch

from timitid.inspection.overview import corpus


def run(*arguments):
    command = [sys.executable, "-m", "timitid", "corpus", *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", errors="replace")


def test_the_overview_counts_what_each_label_has(tmp_path):
    for seed, name in enumerate(
        ["ann/mon/1", "ann/mon/2", "ann/tue/1", "[red]/mon/1", "[red]/mon/2"]
    ):
        save(tmp_path / f"{name}.wav", speech(seed, 2))
    touch(tmp_path, "ann/mon/3.wav", text="")
    found = corpus(tmp_path, jobs=2)
    assert found.labels.loc["ann"].to_dict() == {
        "utterances": 4,
        "seconds": 6,
        "train": 2,
        "test": 1,
        "sessions": 2,
    }
    shown = run(tmp_path)
    assert shown.returncode == 0
    for text in [
        "[red]",
        "16000 Hz (5)",
        "1 within-session, 1 cross-session",
        "3.wav: an empty file",
    ]:
        assert text in shown.stdout


def test_a_refused_split_still_shows_the_problems(tmp_path):
    save(tmp_path / "a.wav", speech())
    touch(
        tmp_path,
        "m.csv",
        text="path,speaker,split\na.wav,a,train\na.wav,a,test\nb.wav,\x1b[2J,test",
    )
    shown = run(tmp_path / "m.csv")
    assert shown.returncode == 1
    assert "b.wav: no such file" in shown.stdout
    assert "\x1b[2J" not in shown.stdout
    assert "a.wav = a.wav" in shown.stderr
    assert "Traceback" not in shown.stderr
