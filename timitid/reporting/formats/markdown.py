"""Blocks as GitHub's Markdown. Pictures are left to the page and the exported figures."""

import re
from collections.abc import Iterator, Sequence

from timitid.reporting.blocks import Block, Code, Section, Strong, Table
from timitid.text import printable

# An underscore between letters is not syntax.
SYNTAX = re.compile(r"[\\`*\[\]<>|&~$#]|(?<![^\W_])_|_(?![^\W_])")
LIST_MARKER = re.compile(r"^(\d*)([-+.)])")


def render(title: str, blocks: Sequence[Block]) -> str:
    return "\n\n".join(_paragraphs([Section(title, blocks)], 1)) + "\n"


def _paragraphs(blocks: Sequence[Block], level: int) -> Iterator[str]:
    for block in blocks:
        match block:
            case Section():
                if inside := list(_paragraphs(block.blocks, level + 1)):
                    yield f"{'#' * level} {_text(block.title)}"
                    yield from inside
            case Table():
                yield _text(Strong(block.title))
                yield _table(block)
                if block.notes:
                    yield _text(" ".join(block.notes))
            case Code():
                fence = max(re.findall("`+", block), key=len, default="") + "```"
                yield f"{fence}\n{block.rstrip()}\n{fence}"
            case str():
                yield LIST_MARKER.sub(r"\1\\\2", _text(block))


def _text(text: str) -> str:
    escaped = SYNTAX.sub(r"\\\g<0>", printable(text).strip())
    return f"**{escaped}**" if isinstance(text, Strong) else escaped


def _table(table: Table) -> str:
    header, *rows = ([_text(entry) for entry in row] for row in [table.header, *table.rows])
    rule = [":--" if column < table.text_columns else "--:" for column in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in [header, rule, *rows])
