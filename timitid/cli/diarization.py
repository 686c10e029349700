"""The commands that find voices which nobody has labelled."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Option

import timitid
from timitid.cli.options import (
    AudioPaths,
    Form,
    Format,
    Jobs,
    Settings,
    Share,
    keywords,
    print_rows,
)
from timitid.errors import TimitidError
from timitid.sequences import grouped

Count = Annotated[int | None, Option(metavar="N", help="How many there are, if you know.")]


class Turns(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"
    RTTM = "rttm"
    TEXTGRID = "textgrid"


def diarize(
    audio: AudioPaths,
    model: Annotated[
        Path | None, Option(metavar="FILE.h5", help="Name those who are enrolled here.")
    ] = None,
    speakers: Count = None,
    form: Annotated[Turns, Option("--format", help="How to print the turns.")] = Turns.TABLE,
    reference: Annotated[
        Path | None, Option(metavar="RTTM", help="A file or folder to score the turns against.")
    ] = None,
    picture: Annotated[
        Path | None, Option(metavar="FILE", help="Draw a timeline: .png, .pdf or .svg.")
    ] = None,
    false_accepts: Share = 0.02,
    assignments: Settings = None,
    jobs: Jobs = None,
) -> None:
    """Find who speaks when."""
    from timitid.audio.recordings import clips_of
    from timitid.diarization import rttm
    from timitid.diarization.diarizing import Row, diarized

    paths = [clip.name for clip in clips_of(audio)]
    if form is Turns.TEXTGRID and len(set(paths)) > 1:
        raise TimitidError("A TextGrid holds one recording: give one, or use --format rttm.")
    if truths := reference and rttm.read(reference):
        rttm.scored([], paths, truths)  # so that a recording that it lacks is named at once
    options = {"model": model, "speakers": speakers, "false_accepts": false_accepts, "jobs": jobs}
    rows, seconds = diarized(
        **keywords(assignments, recordings=tuple(audio), picture=picture, **options)
    )
    if form is Turns.RTTM:
        sys.stdout.writelines(f"{line}\n" for line in rttm.lines(rows, paths))
    elif form is Turns.TEXTGRID:
        from timitid.reporting.formats.textgrid import textgrid

        tiers = grouped(rows, lambda row: row.speaker) or {"nobody": []}
        marks = {name: [row[1:4] for row in own] for name, own in tiers.items()}
        sys.stdout.buffer.write(textgrid(seconds[paths[0]], marks))
    elif form is Turns.TABLE:
        print_rows(_times(rows), Format.TABLE)
    else:
        names = Row._fields[: 5 + any(row.channel for row in rows)]
        print_rows([dict(zip(names, row, strict=False)) for row in rows], Format(form), names)
    if truths:
        scores = rttm.scored(rows, list(seconds), truths)
        shown = scores if scores[2:] else scores[:1]
        print_rows(
            shown, Format.TABLE, title="Errors (% of speech)", stderr=form is not Turns.TABLE
        )


def cluster(
    audio: AudioPaths,
    speakers: Count = None,
    form: Form = Format.TABLE,
    assignments: Settings = None,
    jobs: Jobs = None,
) -> None:
    """Group whole recordings by voice."""
    found = timitid.cluster(*audio, **keywords(assignments, speakers=speakers, jobs=jobs))
    print_rows(found.to_dict("records"), form)


def _times(rows: list[Any]) -> list[dict[str, Any]]:
    """Each person's speaking time."""
    found = []
    for path, turns in grouped(rows, lambda row: row.path).items():
        total = sum(row.end - row.start for row in turns)
        for speaker, own in grouped(turns, lambda row: row.speaker).items():
            seconds = sum(r.end - r.start for r in own)
            longest = max(own, key=lambda r: r.end - r.start)
            row = {"path": path, "speaker": speaker, "turns": len(own), "seconds": seconds}
            found.append(
                row
                | {
                    "share": f"{seconds / total:.0%}",
                    "longest": f"{longest.start:.1f}-{longest.end:.1f}",
                }
            )
    return found
