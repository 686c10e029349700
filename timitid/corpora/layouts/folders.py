"""A folder for each label, with sub-folders as sessions, as in VoxCeleb and VCTK."""

import os

import pandas as pd

from timitid.corpora.copies import MICROPHONE
from timitid.corpora.layouts import Listing, Source
from timitid.corpora.text import counted, some
from timitid.errors import TimitidError

SIDES = {"train", "training", "test", "testing", "dev", "val", "valid", "validation"}
MOST_SEXES = 4


def read(source: Source) -> Listing | None:
    if not source.recordings:
        return None
    notes, label = [], source.label or "speaker"
    utterances: dict[str, str] = {}
    for path in source.recordings:
        utterances.setdefault(MICROPHONE.sub("", path), path)
    if twins := len(source.recordings) - len(utterances):
        notes.append(f"Left out as a second microphone's take: {counted(twins, 'recording')}.")

    below = len(os.path.join(source.path, ""))
    folders = {path: path[below:].split(os.sep)[:-1] for path in utterances.values()}
    folders = _below_wrappers(folders)
    tops = {names[0].lower() for names in folders.values() if names}
    sides = (
        {p: n.pop(0) for p, n in folders.items() if n} if len(tops) > 1 and tops <= SIDES else {}
    )
    folders = _below_wrappers(folders)
    labels = sorted({names[0] for names in folders.values() if names})
    if not labels:
        raise TimitidError(
            f"The recordings in {source.path} are all in one folder, so they have no labels. Put "
            f"each {label}'s in a folder of its own, or list them in a manifest."
        )
    if label in ("sex", "gender") and len(labels) > MOST_SEXES:
        raise TimitidError(
            f"The {len(labels)} folders of {source.path} ({some(labels)}) cannot be the {label}, "
            f"and nothing else gives it. List the recordings in a manifest with a '{label}' column."
        )
    if label != "speaker":
        notes.append(f"Each folder is taken as one {label}: {some(labels)}.")
    rows = [
        (path, names[0] if names else "", "".join(names[1:2]), sides.get(path, ""))
        for path, names in folders.items()
    ]
    table = pd.DataFrame(rows, columns=["path", "label", "session", "split"])
    return Listing(table.assign(**{label: table["label"]}), label, notes)


def _below_wrappers(folders: dict[str, list[str]]) -> dict[str, list[str]]:
    """Pass through folders that hold everything, such as VoxCeleb's `wav`."""
    shared = len(os.path.commonprefix([names for names in folders.values() if names]))
    return {path: names[shared:] for path, names in folders.items()}
