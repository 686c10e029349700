"""Recordings whose names hold their columns, given as in `folder/{digit}_{speaker}_{take}.wav`."""

import os
import re
from pathlib import Path

import pandas as pd

from timitid.audio.files import AUDIO_NAME
from timitid.corpora.layouts import Listing, Place
from timitid.errors import TimitidError
from timitid.text import counted, printable, some

FIELD = re.compile(r"\{(\w*)(?::(\d+))?\}")  # a column's name, and perhaps its length
ADVICE = "If names such as"
_KNOWN = {
    r"\d_[a-z]+_\d+": "{digit}_{speaker}_{take}",  # the Free Spoken Digit Dataset
    r"\d\d[ab]\d\d[A-Z][a-z]": "{speaker:2}{text:3}{emotion:1}{take}",  # EmoDB
    r"\d\d(-\d\d){6}": "{}-{}-{emotion}-{intensity}-{text}-{take}-{speaker}",  # RAVDESS
}


def parted(path: Path) -> tuple[Path, str]:
    """The folder, and the pattern below it if there is one."""
    fields = [bool(FIELD.search(part)) for part in path.parts]
    if os.path.lexists(path) or not any(fields):
        return path, ""
    plain = len(path.parts) - 1
    while any(fields[:plain]) and not Path(*path.parts[:plain]).is_dir():
        plain -= 1
    return Path(*path.parts[:plain]), "/".join(path.parts[plain:])


def read(source: Place) -> Listing | None:
    if not source.pattern:
        return None
    texts, names = FIELD.split(AUDIO_NAME.sub("", source.pattern)), []
    expression = f"(?:^|/){re.escape(texts[0])}"
    for name, length, text in zip(texts[1::3], texts[2::3], texts[3::3], strict=True):
        expression += f"([^/]{{{length}}})" if length else "([^/]+?)"
        expression += re.escape(text)
        names.append(name.lower())
    rows, strays, fits = [], [], re.compile(expression + r"\.\w+$").search
    for path in source.recordings:
        if match := fits(path.replace(os.sep, "/")):
            rows.append(dict(zip(names, match.groups(), strict=True)) | {"path": path})
        else:
            strays.append(Path(path).name)
    if not rows:
        raise TimitidError(
            f"No recording fits {source.pattern}. There are: {some(strays) or 'none'}."
        )
    count = counted(len(strays), "recording")
    notes = [f"Left out for not fitting the pattern: {count} ({some(strays)})."]
    return Listing(pd.DataFrame(rows).drop(columns="", errors="ignore"), notes=notes * bool(strays))


def advice(source: Place) -> list[str]:
    """A pattern for a folder that has no sub-folders, if its names have several parts."""
    stem = Path(source.recordings[len(source.recordings) // 2]).stem
    guess = next((own for form, own in _KNOWN.items() if re.fullmatch(form, stem)), None)
    guess = guess or re.sub(r"[^\W_]+", "{}", stem).replace("{}", "{speaker}", 1)
    said = f"{ADVICE} {stem} hold the label, give a pattern: '{source.path / guess}'."
    return [printable(said)] if guess.count("{") > 1 else []
