"""A result that shows itself: to rich, to `print` and to a notebook."""

import io
from abc import ABC, abstractmethod

from rich.console import Console

from timitid.reporting.blocks import Block, Strong
from timitid.reporting.formats import page, terminal


class View(ABC):
    title: str

    @abstractmethod
    def _summary(self) -> list[Block]:
        """What a terminal shows."""

    def _document(self) -> list[Block]:
        """What a page shows."""
        return self._summary()

    def __rich__(self) -> terminal.Blocks:
        return terminal.Blocks([Strong(self.title), *self._summary()])

    def __repr__(self) -> str:
        text = io.StringIO()
        Console(file=text, width=80, color_system=None, force_jupyter=False).print(self)
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        return page.fragment(self.title, self._document())
