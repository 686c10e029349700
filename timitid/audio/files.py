"""Which files are recordings, and finding them in folders."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from timitid.errors import trying
from timitid.text import counted, log, some

AUDIO_NAME = re.compile(
    r"\.(3g2|3gpp?|aac|ac3|aif[cf]?|amr|ape|asf|au|avi|awb|caf|f4v|flac|flv|gsm|m2?ts|m2t|m4[abrv]"
    r"|mk[av]|mov|mp[234]|mpe?g|mxf|nist|og[agv]|opus|pcm|qt|raw|rf64|shn|snd|sph|spx|ts|vob|w64"
    r"|wave?|web[am]|wm[av]|wv[12]?)$",
    re.IGNORECASE,
)


def find_audio(paths: Iterable[str | Path]) -> list[Path]:
    """Files as they are given, and the recordings below each folder in sorted order."""
    found, others = list[Path](), list[str]()
    for path in map(Path, paths):
        found += map(Path, recordings_below(path, others)) if path.is_dir() else [path]
    if others:
        log.info("%s", passed_over(others))
    return found


def recordings_below(
    folder: str | Path, others: list[str], above: frozenset[str] = frozenset()
) -> Iterator[str]:
    """Follow links, but not round a loop. The names of other files are added to `others`."""
    real = os.path.realpath(folder)
    if real in above:
        return
    with trying(f"read the folder {folder}"):
        entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
    for entry in entries:
        if entry.name.startswith(".") or entry.name == "__MACOSX":
            continue
        if Path(entry).is_dir() if entry.is_symlink() else entry.is_dir():
            yield from recordings_below(entry.path, others, above | {real})
        elif AUDIO_NAME.search(entry.name):
            yield entry.path
        else:
            others.append(entry.name)


def passed_over(names: list[str]) -> str:
    kinds = Counter(Path(name).suffix.lower() or "no extension" for name in names).most_common()
    which = some(f"{kind}: {count:,}" for kind, count in kinds)
    return f"Passed over as not audio: {counted(len(names), 'file')} ({which})."
