"""What `inspect` returns: the same facts as tables, as JSON and, for a label, as a picture."""

import base64
import json
import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from timitid.errors import TimitidError
from timitid.paths import expanded
from timitid.reporting.blocks import Block, Section
from timitid.reporting.view import View

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(repr=False, eq=False)
class Inspection(View):
    """Prints as tables. In a notebook, a label's picture comes with them."""

    title: str
    facts: dict[str, Any]  # plain values and NumPy arrays
    _blocks: list[Block]
    _draw: Callable[[], Figure] | None = None

    def json(self) -> str:
        """`facts`, with null for numbers that are not finite."""
        return json.dumps(_plain(self.facts))

    def figure(self) -> Figure:
        if self._draw is None:
            raise TimitidError("A picture shows one label of a model file: name the label.")
        return self._draw()

    def save(self, path: str | Path) -> None:
        """Write the picture to a .png, .pdf or .svg file."""
        from timitid.reporting.formats import figures  # matplotlib is slow to import

        figures.save(self.figure(), expanded(path))

    def _summary(self) -> list[Block]:
        return self._blocks

    def _repr_html_(self) -> str:
        if self._draw is None:
            return super()._repr_html_()
        from timitid.reporting.formats import figures

        data = base64.b64encode(figures.image(self.figure(), "png")).decode()
        picture = f'<img alt="The model" style="max-width:100%" src="data:image/png;base64,{data}">'
        return picture + super()._repr_html_()


def listing(title: str, values: Mapping[str, Any]) -> Section:
    """As `--set` takes them."""
    return Section(title, [", ".join(f"{name}={_brief(value)}" for name, value in values.items())])


def _brief(value: Any) -> str:
    if isinstance(value, list | dict):
        return f"({len(value):,} entries)"
    if isinstance(value, float):
        return f"{value:g}"
    return value if isinstance(value, str) else json.dumps(value)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _plain(each) for name, each in value.items()}
    if isinstance(value, np.ndarray | np.generic):
        # By way of text, so that a float32 is not given digits that it never had.
        value = (value.astype(str).astype(float) if value.dtype == np.float32 else value).tolist()
    if isinstance(value, list):
        return list(map(_plain, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
