"""Lists of pairs of names with a label or a score, as published and as people save them."""

import csv
import io
import re
from array import array
from collections import deque
from collections.abc import Callable, Iterator
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from timitid.errors import TimitidError
from timitid.paths import read_text
from timitid.spreadsheet import unprotect
from timitid.text import printable, with_bytes

_YES, _NO = "1 1.0 target tgt true yes same", "0 0.0 -1 nontarget non-target imp impostor false no"
_LABELS = dict.fromkeys(_YES.split(), 1.0) | dict.fromkeys([*_NO.split(), "different"], 0.0)
_SAMPLE = 200  # rows by which the separator and the columns are told
_MOST_ABOVE = 5  # lines of title and header


class Form(NamedTuple):
    value: Callable[[str], float]  # which raises ValueError or KeyError
    example: str


TRIALS = Form(lambda cell: _LABELS[cell.strip().lower()], "'1 a.wav b.wav' or 'enrol test target'")
SCORES = Form(lambda cell: float(cell.replace(",", ".")), "'enrol test 0.25'")


class Listed(NamedTuple):
    enrolments: list[str]  # the distinct names of each side
    tests: list[str]
    pairs: np.ndarray  # (rows, 2): places in those
    values: np.ndarray


def read_pairs(path: Path, form: Form, known: Callable[[str], bool]) -> Listed:
    """`known` tells an utterance's name from a heading, a number or a note."""
    text = with_bytes(read_text(path))
    separator, (first, second, third) = _layout(text, path, form, known)
    enrolments, tests = dict[str, int](), dict[str, int]()
    pairs, values, above = array("i"), array("d"), 0
    for line, row in _rows(text, separator):
        try:
            value, enrolment, test = form.value(row[third]), row[first], row[second]
        except (ValueError, LookupError) as error:
            if values or (above := above + 1) > _MOST_ABOVE or any(map(known, row[1:])):
                found = printable(separator.join(row))[:200]
                raise TimitidError(
                    f"Line {line} of {path} is '{found}', and not of the form {form.example}."
                ) from error
            if len(row) > second and re.match("test|probe|segment", row[first].strip().lower()):
                first, second = second, first
            continue
        values.append(value)
        pairs.append(enrolments.setdefault(enrolment, len(enrolments)))
        pairs.append(tests.setdefault(test, len(tests)))
    firsts, seconds = ([unprotect(name.strip()) for name in side] for side in (enrolments, tests))
    return Listed(firsts, seconds, np.array(pairs, np.int32).reshape(-1, 2), np.array(values))


def _rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    lines = io.StringIO(text.replace("\t", " ") if separator == " " else text, newline=None)
    try:
        for row in (reader := csv.reader(lines, delimiter=separator, skipinitialspace=True)):
            if any(row) and not row[0].startswith("#"):
                yield reader.line_num, row
    except csv.Error as error:
        raise TimitidError(
            f"Line {reader.line_num} of the list cannot be read: {error}."
        ) from error


def _layout(
    text: str, path: Path, form: Form, known: Callable[[str], bool]
) -> tuple[str, tuple[int, int, int]]:
    """The separator, and the columns of the two names and of the value."""

    def parses(cell: str) -> bool:
        try:
            return form.value(cell) is not None
        except ValueError, KeyError:
            return False

    def most(test: Callable[[str], object], cells: tuple[str, ...]) -> bool:
        return 2 * sum(map(bool, map(test, cells))) > len(cells)

    for separator in "\t;|, ":
        head = [row for _, row in islice(_rows(text[:100_000], separator), _SAMPLE)]
        rows = deque((row for row in head if row[2:] and any(map(parses, row))), _SAMPLE // 2)
        columns = dict(enumerate(zip(*rows, strict=False)))
        columns = {
            n: own for n, own in columns.items() if most(str.strip, own) and not _counts(own)
        }
        numbers = [n for n, own in columns.items() if most(parses, own)]
        order = sorted(columns, key=lambda n: (not most(known, columns[n]), n in numbers))
        names, values = sorted(order[:2]), [n for n in order[2:] if n in numbers]
        if values[1:]:  # a file of scores may have the labels too
            values = [n for n in values if not set(columns[n]) <= _LABELS.keys()] or values
        if values[1:]:
            raise TimitidError(f"{path} has several columns of numbers: give {form.example}.")
        if values and 2 * len(rows) >= min(len(head) - _MOST_ABOVE, _SAMPLE // 2):
            return separator, (names[0], names[1], values[0])
    raise TimitidError(f"{path} has no lines of the form {form.example}.")


def _counts(cells: tuple[str, ...]) -> bool:
    """Whether this column only numbers the rows."""
    numbers = [int(cell) for cell in cells if cell.isdecimal()]
    return len(numbers) == len(cells) > 2 and {b - a for a, b in pairwise(numbers)} == {1}
