"""What the public input and output schemas share: validating a frame under users' own names."""

from collections import Counter
from collections.abc import Collection, Sequence
from copy import deepcopy
from typing import Any

import pandera.polars as pa
import polars as pl

from eigenindex.schemas.definition.settings import fold


def schema_name(name: str) -> str:
    """Give the name that a user's column has in a schema.

    polars and pandera read some names as patterns, and would then pass bad data. Such a name is
    put in quotes. Any other stays as it is.

    >>> schema_name("income"), schema_name("^a.*$")
    ('income', "'^a.*$'")
    """
    if name == "*" or (name.startswith("^") and name.endswith("$")):
        return f"'{name}'"
    return name


class FrameSchema(pa.DataFrameSchema):
    """A pandera schema that first reads a frame as a run would.

    A column is found whatever its letter case and outer spaces, and a subclass may convert its
    type. A LazyFrame is collected for the test, since pandera would otherwise look at none of its
    values, and comes back as a LazyFrame.
    Methods such as `add_columns` give a schema of the same class.
    """

    @classmethod
    def get_backend(cls, *args: Any, **kwargs: Any) -> Any:
        """Use the backend of the base class, since pandera looks one up by the exact class."""
        return pa.DataFrameSchema.get_backend(*args, **kwargs)

    def validate(self, check_obj: Any, *args: Any, **kwargs: Any) -> Any:
        """Validate a polars frame, and give it back as it was read, under its own names.

        The other arguments are pandera's. With ``lazy=True``, all failures are raised together.
        """
        if isinstance(check_obj, pl.LazyFrame):
            return self.validate(check_obj.collect(), *args, **kwargs).lazy()
        if not isinstance(check_obj, pl.DataFrame):
            kind = type(check_obj).__name__
            raise TypeError(f"This schema validates polars frames. Convert the {kind} to one.")
        names = _names_in_schema(check_obj.columns, self.columns)
        columns = [self.read(column.alias(names[column.name])) for column in check_obj]
        schema = for_columns(self, names.values())
        valid = pa.DataFrameSchema.validate(schema, pl.DataFrame(columns), *args, **kwargs)
        own_names = {inside: own for own, inside in names.items()}
        return pl.DataFrame(
            [column.alias(own_names.get(column.name, column.name)) for column in valid]
        )

    def read(self, column: pl.Series) -> pl.Series:
        """Convert a column before it is validated. It has the name that the schema knows."""
        return column


def for_columns(schema: pa.DataFrameSchema, present: Collection[str]) -> pa.DataFrameSchema:
    """Give a schema without those rules of uniqueness that a frame lacks the columns for.

    pandera would test the keys that remain. It would then report rows as duplicates which are
    none, or crash if no key remains. An absent column still fails `column_in_dataframe`.
    """
    if not schema.unique:
        return schema
    groups: list[Any] = list(schema.unique)
    if not isinstance(groups[0], list):
        groups = [groups]
    required = {name for name, column in schema.columns.items() if column.required}
    testable = []
    for keys in groups:
        absent = set(keys).difference(present)
        if absent != set(keys) and not absent & required:
            testable.append(keys)
    if testable == groups:
        return schema
    reduced = deepcopy(schema)
    reduced.unique = testable or None
    return reduced


def _names_in_schema(present: Sequence[str], declared: Collection[str]) -> dict[str, str]:
    """Match a frame's columns to a schema's: exactly, or else in spelling where only one fits."""
    names = {name: schema_name(name) for name in present}
    exact = set(names.values())
    unmatched = {fold(name): name for name in declared if name not in exact}
    spellings = Counter(map(fold, exact))
    for own, inside in names.items():
        if inside not in declared and spellings[fold(inside)] == 1:
            names[own] = unmatched.get(fold(inside), inside)
    return names
