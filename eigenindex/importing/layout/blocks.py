"""A long table printed as blocks side by side, each under the same header."""

from collections.abc import Sequence

import polars as pl

from eigenindex.errors import refusal
from eigenindex.importing.cells.numbers import looks_numeric
from eigenindex.importing.grid import Grid, shown
from eigenindex.importing.vocabulary import is_period_name, is_total
from eigenindex.messages import quoted


def block_width(names: Sequence[str]) -> int | None:
    """After how many columns the whole header starts again, if it does."""
    plain = ["".join(name.split()).casefold() for name in names]
    for width in range(2, len(plain) // 2 + 1):
        if len(plain) % width == 0 and plain[width:] == plain[:-width]:
            return width if len(set(plain[:width]) - {""}) > 1 else None
    return None


def stacked(body: Grid, names: list[str], notes: list[str]) -> tuple[Grid, list[str]]:
    """The blocks one under another, and their header. Any other table stays as it is."""
    width = block_width(names)
    if width is None:
        return body, names
    own = body.cells.columns[:width]
    blocks = [
        body.cells[:, left : left + width].select(pl.nth(j).alias(own[j]) for j in range(width))
        for left in range(0, len(names), width)
    ]
    numeric = blocks[0].select(looks_numeric(pl.all()).mean().fill_null(1) >= 0.5).row(0)
    label = numeric.index(False) if False in numeric else 0
    end = next((j for j in range(label + 1, width) if numeric[j]), width)
    keys = [own[j] for j in range(width) if label <= j < end or is_period_name(names[j])]
    if all(block[keys].equals(blocks[0][keys]) for block in blocks[1:]):
        # Each row is about one entity throughout, so the blocks hold different indicators.
        return body, names
    named = pl.concat(block[keys].drop_nulls().unique(maintain_order=True) for block in blocks)
    twice = named.filter(named.is_duplicated())[own[label]].unique(maintain_order=True)
    if shared := [shown(name) for name in twice if not is_total(name)]:
        raise refusal("layout.blocks", n=len(blocks), names=quoted(shared, 3))
    lines, widths = (pl.concat([one] * len(blocks)) for one in (body.lines, body.widths))
    notes.append(f"Stacked {len(blocks)} blocks that stood side by side under the same header.")
    return Grid(pl.concat(blocks), lines, widths, body.separator).without_blanks(), names[:width]
