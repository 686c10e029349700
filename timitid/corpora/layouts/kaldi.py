"""A Kaldi data directory. Its piped commands are read for the files they name, and never run."""

# A Path for every row would take longer than all the rest.
# ruff: noqa: PTH118
import os
import re
import shlex
from pathlib import Path

import pandas as pd

from timitid.corpora.layouts import UNREADABLE, Listing, Place
from timitid.errors import TimitidError
from timitid.paths import read_text

# Each pattern is a whole command that only decodes or converts. Any other could change the audio.
_FILE = r"(?P<file>-|[^- ][^ ]*)"
_OF_FFMPEG = (
    r"(?: -(?:v|loglevel|f|acodec|c:a|ar|ac|ab|b:a|threads) [^ ]+| -(?:y|vn|nostdin|hide_banner))*"
)
_OF_SOX = (
    r"(?: (?:-[trbec] ?|--(?:type|rate|bits|encoding|channels|endian)[ =])[^ ]+"
    r"| -[qDGRLs2]| -V\d?)*"
)
DECODERS = {
    "sph2pipe": rf"(?: -f \w+| -[pua]| -c ?(?P<channel>[12]))* {_FILE}",
    "flac": rf"(?: -[cdsf]+| --(?:decode|stdout|(?:totally-)?silent))+ {_FILE}",
    "cat": f" {_FILE}",
    "ffmpeg": rf"{_OF_FFMPEG} -i {_FILE}{_OF_FFMPEG} (?:-|pipe:1?)",
    "sox": rf"{_OF_SOX} {_FILE}{_OF_SOX} -(?: remix (?P<channel>\d+)| (?:rate|channels) [\d.]+k?)*",
}
SIDES = {"train": ("train", "enroll", "enrol"), "test": ("test",)}
COLUMNS = {"spk": "speaker", "lang": "language", "gender": "sex"}
NO_COLUMNS = "utt", "path", "start", "end", "channel", "dur", "num_frames"
_CHAPTER = re.compile(r"((?:lbi-|sp[\d.]+-)?\d+-\d+) \1-\d{4}")
COMMAND = "wav.scp gives a command or an archive, and timitid reads only files"


def read(source: Place) -> Listing | None:
    folder = source.path.parent if source.path.name == "wav.scp" else source.path
    sides = {
        side: found[0]
        for side, names in SIDES.items()
        if (found := [folder / name for name in names if _is_directory(folder / name)])
    }
    if _is_directory(folder) and ((folder / "wav.scp").is_file() or not source.recordings):
        table = _directory(folder)
    elif len(sides) == len(SIDES):
        parts = [_directory(own).assign(split=side) for side, own in sides.items()]
        table = pd.concat(parts, ignore_index=True).fillna("")
    else:
        return None
    return Listing(
        table, "language" if "language" in table and "speaker" not in table else "speaker"
    )


def _is_directory(folder: Path) -> bool:
    return any((folder / name).is_file() for name in ("wav.scp", "utt2spk"))


def _directory(folder: Path) -> pd.DataFrame:
    bases = [str(base) for base in (folder, *folder.parents)]
    recordings = {key: _recording(entry, bases) for key, entry in pairs(folder / "wav.scp").items()}
    if not (folder / "wav.scp").is_file():  # only its vectors are left
        table = pd.DataFrame({"utterance": list(pairs(folder / "utt2spk"))})
        return with_columns(table.assign(path="", **{UNREADABLE: "there is no wav.scp"}), folder)
    segments = pairs(folder / "segments")
    if not segments and (folder / "segments").is_file():
        raise TimitidError(f"{folder / 'segments'} is empty.")
    rows = []
    for utterance, entry in segments.items():
        if len(fields := entry.split()) not in (3, 4):
            raise TimitidError(
                f"The line for {utterance} in {folder / 'segments'} is not of the form "
                "'utterance recording start end'."
            )
        recording, start, end, *side = fields
        path, channel, unreadable = recordings.get(recording, (recording, "", "not in wav.scp"))
        if side and side[0].isdecimal():  # Kaldi counts channels from 0
            channel = channel or str(int(side[0]) + 1)
        rows.append((utterance, path, channel, unreadable, recording, start, end))
    rows = rows or [(key, *recording, "", "", "") for key, recording in recordings.items()]
    columns = ["utterance", "path", "channel", UNREADABLE, "session", "start", "end"]
    table = pd.DataFrame(rows, columns=columns)
    if table["session"].is_unique:  # a file for each utterance says nothing of sittings
        table["session"] = ""
    return with_columns(table, folder).set_index("utterance", drop=False)


def with_columns(table: pd.DataFrame, folder: Path) -> pd.DataFrame:
    """A column for each utt2* and spk2* file."""
    for prefix, key in ("utt2", "utterance"), ("spk2", "speaker"):
        for path in sorted(folder.glob(f"{prefix}*")):
            column = COLUMNS.get(name := path.name.removeprefix(prefix).lower(), name)
            wanted = key in table and column.isidentifier() and column not in NO_COLUMNS
            if wanted and (values := pairs(path)):
                table[column] = table[key].map(values).fillna("")
    if "speaker" in table and table["speaker"].equals(table["utterance"]):
        del table["speaker"]  # Kaldi's way of saying that the speakers are not known
    elif "speaker" in table and len(table):  # the LibriSpeech recipe's are reader-chapter
        both = (table["speaker"] + " " + table["utterance"]).tolist()
        if all(map(_CHAPTER.fullmatch, both)):
            table[["speaker", "session"]] = table["speaker"].str.extract(r"(\d+)-(\d+)$")
    return table


def pairs(path: Path) -> dict[str, str]:
    """Each line's first word, and the rest of it."""
    found: dict[str, str] = {}
    for line in read_text(path).splitlines() if path.is_file() else []:
        if words := line.split(maxsplit=1):
            value = "".join(words[1:]).strip()
            if found.setdefault(words[0], value) != value:
                raise TimitidError(f"{path} has two different lines for {words[0]}.")
    return found


def _recording(entry: str, bases: list[str]) -> tuple[str, str, str]:
    """The path, the channel, and why it cannot be read."""
    name, channel = entry, ""
    if entry.endswith("|"):
        if not (found := _decoded(entry[:-1])):
            return entry, "", COMMAND
        name, channel = found
    elif re.search(r"\.ark:\d+$", entry):
        return entry, "", COMMAND
    places = [os.path.join(base, name) for base in bases]
    return os.path.normpath(next(filter(os.path.exists, places), places[0])), channel, ""


def _decoded(pipe: str) -> tuple[str, str] | None:
    """The file and channel, if the first command names one and the others only convert it."""
    files, channel = [], ""
    for command in pipe.split("|"):
        try:
            program, *words = shlex.split(command.replace("2>/dev/null", ""))
        except ValueError:
            return None
        pattern = DECODERS.get(program.rpartition("/")[2].removesuffix(".exe"), "(?!)")
        if not (match := re.fullmatch(pattern, "".join(f" {w.replace(' ', '\0')}" for w in words))):
            return None
        files.append(match["file"].replace("\0", " "))
        channel = channel or match.groupdict("").get("channel", "")
    return (files[0], channel) if files[0] != "-" and set(files[1:]) <= {"-"} else None
