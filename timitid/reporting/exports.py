"""Each table and figure of a report as a file of its own, for a paper."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from timitid.reporting.blocks import Block, Chart, Confusions, Table, flatten
from timitid.reporting.drawing import draw
from timitid.reporting.formats import figures, latex, svg


def exports(title: str, blocks: Sequence[Block], warning: str, runs: str) -> dict[str, bytes]:
    """Return each file's name and content. Every one carries the `warning`, if there is one.

    A table's label starts with the name of its `runs`, so that one paper can hold several reports.
    """
    files = {}
    taken: Counter[str] = Counter()
    for within, block in flatten(blocks):
        if not isinstance(block, Table | Chart | Confusions):
            continue
        name = _slug(f"{within[:80]} {block.title}")
        taken[name] += 1
        name += f"--{taken[name]}" if taken[name] > 1 else ""
        block = replace(block, note=f"{block.note} {warning}".strip())
        subject = f"{title}. {within}"
        if isinstance(block, Table):
            files[f"tables/{name}.tex"] = latex.render(
                block, subject, f"{_slug(runs)}:{name}"
            ).encode()
            continue
        files[f"figures/{name}.svg"] = svg.render(drawing := draw(block, subject)).encode()
        files[f"figures/{name}.pdf"] = figures.pdf(drawing)
    return files


def _slug(text: str) -> str:
    return "-".join(re.findall("[a-z0-9]+", text.lower()))[:120]
