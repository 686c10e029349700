"""A folder for each label, with sub-folders as sessions, as in VoxCeleb and VCTK."""

import os

import pandas as pd

from timitid.audio.files import passed_over
from timitid.corpora.copies import MICROPHONE
from timitid.corpora.layouts import SIDES, Listing, Place, patterns
from timitid.errors import TimitidError
from timitid.text import counted, some

MOST_SEXES = 4


def read(source: Place) -> Listing | None:
    if not source.recordings:
        return None
    notes, label = [passed_over(source.others)] if source.others else [], source.label or "speaker"
    utterances: dict[str, str] = {}
    for path in source.recordings:
        utterances.setdefault(MICROPHONE.sub("", path), path)
    if twins := len(source.recordings) - len(utterances):
        notes.append(f"Left out as a second microphone's take: {counted(twins, 'recording')}.")

    depth = len(source.path.parts) - 1
    folders = below_wrappers(
        {path: path.replace(os.sep, "/").split("/")[depth:-1] for path in utterances.values()}
    )
    sides = {}
    if {names[0].lower() for names in folders.values() if names} <= set(SIDES):
        sides = {path: names.pop(0) for path, names in folders.items() if len(names) > 1}
        folders = below_wrappers(folders)
    rows = [
        (path, "".join(names[:1]), "".join(names[1:2]), sides.get(path, ""))
        for path, names in folders.items()
    ]
    table = pd.DataFrame(rows, columns=["path", "label", "session", "split"])
    labels = sorted(set(table["label"]) - {""})
    if label == "sex" and len(labels) > MOST_SEXES:
        raise TimitidError(
            f"The {len(labels)} folders of {source.path} ({some(labels)}) cannot be the {label}, "
            f"and nothing else gives it. List the recordings in a manifest with a '{label}' column."
        )
    notes.append(f"Each of these folders is taken as one {label}: {some(labels)}.")
    if label not in table:
        table[label] = table["label"]
    if len(labels) == 1 and table["session"].eq("").all():
        notes += patterns.advice(source)
    return Listing(table, label, notes)


def below_wrappers(folders: dict[str, list[str]]) -> dict[str, list[str]]:
    """Pass through folders that only hold the others, such as VoxCeleb's `wav`.

    A stray file beside those that are kept is left with no folder, and so with no label.
    """
    while len({names[0] for names in folders.values() if names}) == 1 and any(
        len(names) > 1 for names in folders.values()
    ):
        folders = {path: names[1:] for path, names in folders.items()}
    return folders
