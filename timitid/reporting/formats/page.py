"""Blocks as one self-contained HTML page, without scripts."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path

from timitid.reporting.blocks import Block, Chart, Code, Confusions, Section, Strong, Table
from timitid.reporting.drawing import draw
from timitid.reporting.formats import svg
from timitid.reporting.formats.svg import escape


def render(title: str, blocks: Sequence[Block]) -> str:
    return (
        '<!doctype html>\n<html lang="en">\n<meta charset="utf-8">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        f"<title>{escape(title)}</title>\n<main>{fragment(title, blocks)}</main>\n</html>\n"
    )


def fragment(title: str, blocks: Sequence[Block]) -> str:
    """The same within another page, such as a notebook."""
    style = Path(__file__).with_name("page.css").read_text(encoding="utf-8")
    body = "\n".join(_elements([Section(title, blocks)], 1))
    return f'<style>\n{style}</style>\n<div class="timitid">\n{body}\n</div>'


def _elements(blocks: Sequence[Block], level: int) -> Iterator[str]:
    for are_charts, neighbours in groupby(blocks, lambda block: isinstance(block, Chart)):
        body = "\n".join(_element(block, level) for block in neighbours)
        yield f'<div class="charts">{body}</div>' if are_charts else body


def _element(block: Block, level: int) -> str:
    match block:
        case Section():
            body, title = "\n".join(_elements(block.blocks, level + 1)), escape(block.title)
            if block.folded:
                return f"<details><summary>{title}</summary>\n{body}</details>"
            return f"<section><h{level}>{title}</h{level}>\n{body}</section>"
        case Table():
            return _figure(block.title, _table(block), block.notes)
        case Chart() | Confusions():
            return _figure(block.title, svg.render(draw(block)), block.note.splitlines())
        case Code():
            return f"<pre>{'<br>'.join(map(escape, block.splitlines()))}</pre>"
        case _:
            return f"<p>{_text(block)}</p>"


def _text(text: str) -> str:
    return f"<strong>{escape(text)}</strong>" if isinstance(text, Strong) else escape(text)


def _figure(title: str, body: str, notes: Sequence[str]) -> str:
    note = "".join(f'<p class="note">{escape(line)}</p>' for line in notes)
    return f"<figure><figcaption>{escape(title)}</figcaption>{body}{note}</figure>"


def _table(table: Table) -> str:
    def row(tag: str, entries: Sequence[str]) -> str:
        kinds = [' class="text"'] * table.text_columns + [""] * (len(entries) - table.text_columns)
        pairs = zip(kinds, entries, strict=True)
        return f"<tr>{''.join(f'<{tag}{kind}>{_text(text)}</{tag}>' for kind, text in pairs)}</tr>"

    body = "\n".join(row("td", entries) for entries in table.rows)
    return (
        f'<div class="wide"><table><thead>{row("th", table.header)}</thead>\n{body}</table></div>'
    )
