"""CSV cells in which users' text cannot become a spreadsheet formula."""

import re
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import pandas as pd

# Apostrophes before a formula are matched too, so that `unprotect` undoes `protect` exactly.
FORMULA = re.compile(r"'*(?:\s*[=+\-@]|[\t\r])")


def protect(text: str) -> str:
    """Put an apostrophe before text that a spreadsheet would evaluate."""
    return f"'{text}" if FORMULA.match(text) else text


def unprotect(text: str) -> str:
    return text[1:] if text[:1] == "'" and FORMULA.match(text) else text


def csv_text(table: pd.DataFrame) -> str:
    """The table without its index, with its text and column names protected."""
    safe = table.copy()
    for name, column in table.items():
        if column.dtype.kind == "O":
            formulas = {cell: _protected(cell) for cell in column.dropna().unique()}
            if any(cell != protected for cell, protected in formulas.items()):
                safe[name] = column.map(formulas)
    return safe.rename(columns=_protected).to_csv(index=False, lineterminator="\n")


def _protected(cell: Any) -> Any:
    return protect(cell) if isinstance(cell, str) else cell
