"""VoxCeleb 1 and 2 and CN-Celeb, from any folder above their speakers, with their lists."""

import os
import re
from pathlib import Path

import pandas as pd

from timitid.corpora.layouts import SPARE, Listing, Place
from timitid.paths import read_text
from timitid.text import counted

_VOXCELEB = re.compile(r"/((?P<speaker>id\d{5})/(?P<session>[^/]+)/[^/]+)\.\w+$")
# Under data/, and again under eval/. A test's name has its genre and its recording's number.
_CN_CELEB = re.compile(
    r"/(?:data/|eval/(?:test|enroll)/)(?P<speaker>id\d{5})[/-]"
    r"(?:enroll|(?P<session>(?P<genre>[a-z_]+)-\d+)-\d+)\.\w+$"
)
_SIDES = {"1": "train", "2": "dev", "3": "test"}


def read(source: Place) -> Listing | None:
    if (source.label or "speaker") not in ("speaker", "sex", "nationality", "genre"):
        return None  # it can only be the names of folders into which the speakers were sorted
    for form, completed in (_VOXCELEB, _voxceleb), (_CN_CELEB, _cn_celeb):
        found = {p: m for p in source.recordings if (m := form.search(p.replace(os.sep, "/")))}
        if len(found) > (strays := len(source.recordings) - len(found)):
            table = pd.DataFrame([{"path": p} | m.groupdict("") for p, m in found.items()])
            listing = completed(table, [match[1] for match in found.values()], source)
            if strays:
                listing.notes.append(
                    f"Left out as not named like the rest: {counted(strays, 'recording')}."
                )
            return listing
    return None


def _voxceleb(table: pd.DataFrame, names: list[str], source: Place) -> Listing:
    """Its lists may lie in or beside any folder from the one given down to the speakers'."""
    lowest = {Path(path).parents[2] for path in table.drop_duplicates("speaker")["path"]}
    folders = {
        up
        for own in lowest
        for up in (own, *own.parents)
        if source.path.parent in (up, *up.parents)
    }

    def lines(name: str) -> list[list[str]]:
        files = (file for up in sorted(folders) for file in (up / name, up / "meta" / name))
        text = "\n".join(read_text(file) for file in files if file.is_file())
        return [
            re.split(r"\s*[\t,;]\s*", line.strip().replace('"', "")) for line in text.splitlines()
        ]

    first, second = lines("vox1_meta.csv"), lines("vox2_meta.csv")
    for column, place, rows in ("sex", 2, first + second), ("nationality", 3, first):
        if values := {row[0]: row[place] for row in rows if row[place:]}:
            table[column] = table["speaker"].map(values).fillna("")
    rows = [words for row in lines("iden_split.txt") if len(words := " ".join(row).split()) == 2]
    sides = {name.rpartition(".")[0]: _SIDES.get(number, "") for number, name in rows}
    # The split has every speaker on both sides, so it serves no other label.
    if (source.label or "speaker") != "speaker" or sides.keys().isdisjoint(names):
        return Listing(table)
    split = [sides.get(name, "") for name in names]
    return Listing(table.assign(split=split), notes=["The split is that of iden_split.txt."])


def _cn_celeb(table: pd.DataFrame, _: list[str], source: Place) -> Listing:
    """An enrolment file is several of a speaker's other files, end to end, and so a hidden copy."""
    evaluated = table["path"].str.contains(r"[/\\]eval[/\\](?:test|enroll)[/\\][^/\\]+$")
    again = evaluated & table["speaker"].isin(table["speaker"][~evaluated])
    count = counted(int(again.sum()), "recording")
    notes = [f"Only for lists of trials, since data/ has their speech: {count} in eval/."]
    return Listing(table.assign(**{SPARE: again}), notes=notes * bool(again.any()))
