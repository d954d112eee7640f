"""The ways in which a load breaks, as changes to the latest period of a table."""

from dataclasses import dataclass

import numpy as np
import polars as pl


@dataclass
class Load:
    """A new period, those before it with the nearest first, and two indicators to break."""

    rows: pl.DataFrame
    earlier: list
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
        """Mark a share of the rows at random, and at least one."""
        return pl.Series(self.generator.permutation(self.rows.height) < share * self.rows.height)

    def copied(self, names, share=1.0, back=1):
        """Give a share of the rows the values that they had some periods back."""
        chosen = self.rows.filter(self.some(share)).select(self.entity)
        old = self.earlier[back - 1].join(chosen, self.entity).select(self.entity, *names)
        return self.rows.update(old, on=self.entity, include_nulls=True)

    def change(self, how, share=1.0):
        """Change the first of the two indicators in a share of the rows."""
        column = pl.col(self.one)
        changed = pl.when(self.some(share)).then(how(column)).otherwise(column)
        return self.rows.with_columns(changed.alias(self.one))

    def change_rows(self, how, count):
        return self.change(how, (count - 0.5) / self.rows.height)


def _swapped(load):
    return load.rows.with_columns(
        pl.col(load.one).alias(load.other), pl.col(load.other).alias(load.one)
    )


def _zero_rows(load):
    zeroed = pl.when(load.some(0.15)).then(0.0)
    return load.rows.with_columns(zeroed.otherwise(name).alias(name) for name in load.indicators)


def _group_gone(load):
    sizes = load.rows[load.group].value_counts().sort("count", load.group)
    large_enough = sizes.filter(pl.col("count") >= min(4, sizes["count"].max()))
    return load.rows.filter(pl.col(load.group) != large_enough[load.group][0])


def _slipped(load):
    """From some row in the middle on, a column has the value of the row above."""
    start = load.generator.integers(load.rows.height // 3, 2 * load.rows.height // 3 + 1)
    return load.change(
        lambda x: pl.when(pl.int_range(pl.len()) >= start).then(x.shift()).otherwise(x)
    )


def _loaded_twice(load, share):
    again = load.rows.filter(load.some(share)).with_columns(pl.col(load.entity) + " ")
    return pl.concat([load.rows, again.with_columns(pl.col(load.entity) + "2")])


def _top_dropped(load):
    by_size = load.rows.sort(load.one, descending=True, nulls_last=True)
    return by_size[round(0.15 * load.rows.height) :]


def _half_joined(load):
    names = load.generator.choice(load.indicators, round(0.4 * len(load.indicators)), replace=False)
    joined = pl.when(~load.some(0.45))
    return load.rows.with_columns(joined.then(str(name)).alias(str(name)) for name in names)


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
    "column emptied": ("empty", lambda load: load.change(lambda x: None, 0.9)),
    "group gone": ("group_gone", _group_gone),
    "partly in thousands": ("values", lambda load: load.change(lambda x: x / 1000, 0.15)),
    "partly fractions": ("values", lambda load: load.change(lambda x: x / 100, 0.2)),
    "one value tenfold": ("values", lambda load: load.change_rows(lambda x: x * 10, 1)),
    "partly negative": ("values", lambda load: load.change(lambda x: -x, 0.1)),
    "default of 100": ("values", lambda load: load.change(lambda x: 100.0, 0.1)),
    "default of the mean": ("values", lambda load: load.change(lambda x: x.mean(), 0.2)),
    "capped": ("values", lambda load: load.change(lambda x: x.clip(upper_bound=x.quantile(0.8)))),
    "six zeros": ("zeros", lambda load: load.change_rows(lambda x: 0.0, 6)),
    "partly slipped": ("wrong_keys", _slipped),
    "column lagged by two": ("copied", lambda load: load.copied([load.one], back=2)),
    "half the rows stale": ("copied", lambda load: load.copied(load.indicators, 0.5)),
    "all rows twice": ("extra_rows", lambda load: _loaded_twice(load, 1.0)),
    "some rows twice": ("extra_rows", lambda load: _loaded_twice(load, 0.1)),
    "top rows dropped": ("new_period_rows", _top_dropped),
    "half joined": ("empty", _half_joined),
}
