"""A table as a LaTeX float that needs booktabs. With graphicx, a wide one shrinks to fit."""

import re
from collections.abc import Sequence

from timitid.reporting.blocks import Strong, Table
from timitid.text import printable

ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "#$%&_{}"}
    # After \\ or a rule, a bare [ or * would be read as the command's argument.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "`": r"\textasciigrave{}",
        '"': r"\texttt{\char34}",
        "−": "$-$",
    }
)
DASH_LIGATURE = re.compile("-(?=-)")
RANGE = re.compile(r"(?<=\d)-(?=\d)")
# LaTeX cannot break a table across pages, and overflows its memory on a huge one.
ROWS_TO_A_FLOAT = 40


def render(table: Table, subject: str, label: str) -> str:
    figures = len(table.header) - table.text_columns
    floats, note = [], " ".join(table.notes)
    for first in range(0, len(table.rows), ROWS_TO_A_FLOAT):
        caption = f"{subject}. {table.title}{', continued' if first else ''}. {note}"
        lines = [
            r"\begin{table}",
            r"\centering\footnotesize\setlength{\tabcolsep}{4pt}",
            rf"\caption{{{_text(caption.strip())}}}\smallskip",
            *([] if first else [rf"\label{{tab:{label}}}"]),
            r"\providecommand{\resizebox}[3]{#3}",
            r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
            rf"\begin{{tabular}}{{{'l' * table.text_columns}{'r' * figures}}}",
            r"\toprule",
            _row(table.header, len(table.header)),
            r"\midrule",
            *(_row(row, table.text_columns) for row in table.rows[first : first + ROWS_TO_A_FLOAT]),
            r"\bottomrule",
            r"\end{tabular}}",
            r"\end{table}",
        ]
        floats.append("\n".join(lines) + "\n")
    return "\n".join(floats)


def _row(entries: Sequence[str], text_columns: int) -> str:
    texts = [_text(entry) for entry in entries]
    texts[text_columns:] = (RANGE.sub("--", text) for text in texts[text_columns:])
    return " & ".join(texts) + r" \\"


def _text(text: str) -> str:
    escaped = DASH_LIGATURE.sub("-{}", printable(text).translate(ESCAPES))
    return rf"\textbf{{{escaped}}}" if isinstance(text, Strong) else escaped
