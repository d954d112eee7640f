"""The ways in which a load breaks, as changes to the latest period of a table."""

from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass
class Load:
    """A new period, the one before it, and two indicators to break."""

    rows: pl.DataFrame
    before: pl.DataFrame
    entity: str
    group: str
    indicators: list
    one: str
    other: str
    generator: np.random.Generator

    def shuffled(self, names):
        order = self.generator.permutation(self.rows.height)
        return self.rows.with_columns(pl.col(names).gather(order))

    def some(self, share):
        return pl.Series(self.generator.permutation(self.rows.height) < share * self.rows.height)

    def copied(self, names):
        old = self.before.select(self.entity, *names)
        return self.rows.update(old, on=self.entity, include_nulls=True)

    def change(self, how):
        return self.rows.with_columns(how(pl.col(self.one)).alias(self.one))


def _swapped(load):
    return load.rows.with_columns(
        pl.col(load.one).alias(load.other), pl.col(load.other).alias(load.one)
    )


def _zero_rows(load):
    zeroed = pl.when(load.some(0.15)).then(0.0)
    return load.rows.with_columns(zeroed.otherwise(name).alias(name) for name in load.indicators)


def _group_gone(load):
    sizes = load.rows[load.group].value_counts().sort("count", load.group)
    smallest = sizes.filter(pl.col("count") >= 4)[load.group][0]
    return load.rows.filter(pl.col(load.group) != smallest)


# Each kind, with the gate that should name it.
BREAKAGES = {
    "swapped": ("swapped", _swapped),
    "shifted": ("shift", lambda load: load.change(lambda x: x + 4 * x.std())),
    "negated": ("negated", lambda load: load.change(lambda x: -x)),
    "reversed": ("negated", lambda load: load.change(lambda x: x.max() + x.min() - x)),
    "multiplied": ("sd_ratio", lambda load: load.change(lambda x: x * 100)),
    "divided": ("sd_ratio", lambda load: load.change(lambda x: x / 10)),
    "rows misjoined": ("wrong_keys", lambda load: load.shuffled(load.indicators)),
    "column misjoined": ("wrong_keys", lambda load: load.shuffled([load.one])),
    "keys new": ("new_keys", lambda load: load.rows.with_columns(pl.col(load.entity) + "x")),
    "period copied": ("copied", lambda load: load.copied(load.indicators)),
    "column copied": ("copied", lambda load: load.copied([load.one])),
    "column zeroed": ("zeros", lambda load: load.change(lambda x: x * 0)),
    "rows zeroed": ("zeros", _zero_rows),
    "column emptied": (
        "empty",
        lambda load: load.change(lambda x: pl.when(load.some(0.1)).then(x)),
    ),
    "group gone": ("group_gone", _group_gone),
}
