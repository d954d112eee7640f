"""`CompositeIndex`: an index as a scikit-learn transformer, which gives each row's score.

It adapts `eigenindex.fit` and `Index.score` to scikit-learn's conventions, and has no statistics of
its own.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from eigenindex.api.fitting import fit_index
from eigenindex.api.frames import as_polars, find_column
from eigenindex.api.settings import Settings
from eigenindex.database.columns import match_names
from eigenindex.errors import InputError, refusal
from eigenindex.messages import msg, quoted
from eigenindex.pca_ops.arrays import Matrix
from eigenindex.schemas.definition.fields import as_list
from eigenindex.schemas.definition.settings import fold
from eigenindex.sources.relations import wanted_columns

# The least that an index is fitted to. scikit-learn words the errors for less in its own way.
_FEWEST_ROWS = 3
_FEWEST_COLUMNS = 2
# The settings that name columns, which are then no indicators unless `indicators` says so.
_NAMING_COLUMNS = ("entity", "period", "by", "fill_by", "fit_weight", "regress", "supplementary")
# Without an `entity`, the rows are numbered in a column of this name.
_ROW_NUMBER = "eigenindex row number"


class InputValueError(InputError, ValueError):
    """An `InputError` that is also the `ValueError` which scikit-learn expects of bad input."""


class CompositeIndex(TransformerMixin, BaseEstimator):  # type: ignore[misc]
    """Reduce a table of indicators to one column, the score of a composite index.

    The parameters are the keys of `eigenindex.Settings`, and None leaves a key at its default.
    X is a polars, pandas or Arrow table, or an array whose columns are then named x0, x1 and so on.

    >>> X = [[31, 5.1], [24, 7.4], [40, 3.9], [28, 5.0]]
    >>> scores = CompositeIndex({"x0": "higher", "x1": "lower"}).fit_transform(X)
    >>> scores.round(2).ravel().tolist()
    [0.15, -1.69, 1.66, -0.12]

    Args:
        indicators: By default every column that no other parameter names, as `higher`.
        entity: By default rows are known by their numbers.
        fit_on: The key `fit`, whose name a transformer needs for its method.
        missing: By default a gap is an error, as elsewhere in scikit-learn. Under ``"exclude"``, a
            row with a gap has NaN for its score.

    Attributes:
        index_: The fitted `eigenindex.Index`, with its weights, loadings and notices.
        n_features_in_: The number of columns that it was fitted to.
        feature_names_in_: Their names, if X had any.
    """

    def __init__(
        self,
        indicators: Sequence[str] | Mapping[str, Any] | None = None,
        *,
        entity: str | Sequence[str] | None = None,
        period: str | None = None,
        by: str | None = None,
        winsorize: float | None = None,
        high_score: str | None = None,
        matrix: str | None = None,
        components: int | float | str | None = None,
        normalize: str | None = None,
        method: str | None = None,
        aggregate: str | None = None,
        divide_by_kept_share: bool | None = None,
        component_scores: str | None = None,
        rotation: str | None = None,
        orient: Mapping[int, str] | None = None,
        score_scale: str | Mapping[str, float] | None = None,
        missing: str | None = None,
        fill_by: str | None = None,
        min_observed: float | None = None,
        missing_codes: Sequence[float] | None = None,
        max_age: int | None = None,
        checks: Mapping[str, str] | None = None,
        max_excluded: float | None = None,
        on_invalid: str | None = None,
        max_invalid: float | None = None,
        fit_weight: str | None = None,
        fit_on: str | Mapping[str, Any] | None = None,
        supplementary: Sequence[str] | None = None,
        regress: str | None = None,
        grades: Any = None,
        clusters: Any = None,
        pillars: Mapping[str, Any] | None = None,
        pillar_weights: Mapping[str, float] | None = None,
        levels: Sequence[Any] | None = None,
    ) -> None:
        # scikit-learn reads the parameters from this signature, and wants each stored unchanged.
        self.indicators = indicators
        self.entity = entity
        self.period = period
        self.by = by
        self.winsorize = winsorize
        self.high_score = high_score
        self.matrix = matrix
        self.components = components
        self.normalize = normalize
        self.method = method
        self.aggregate = aggregate
        self.divide_by_kept_share = divide_by_kept_share
        self.component_scores = component_scores
        self.rotation = rotation
        self.orient = orient
        self.score_scale = score_scale
        self.missing = missing
        self.fill_by = fill_by
        self.min_observed = min_observed
        self.missing_codes = missing_codes
        self.max_age = max_age
        self.checks = checks
        self.max_excluded = max_excluded
        self.on_invalid = on_invalid
        self.max_invalid = max_invalid
        self.fit_weight = fit_weight
        self.fit_on = fit_on
        self.supplementary = supplementary
        self.regress = regress
        self.grades = grades
        self.clusters = clusters
        self.pillars = pillars
        self.pillar_weights = pillar_weights
        self.levels = levels

    def fit(self, X: Any, y: Any = None) -> Self:
        """Fit the index to the rows of X. `y` is ignored.

        Raises:
            ValueError: If the parameters or the data are at fault. Unless scikit-learn's own
                checks have raised it, it is also an `eigenindex.InputError`.
        """
        with _raising_value_errors():
            frame = self._as_frame(X, is_fitting=True)
            settings = self._settings()
            self._require_columns(settings)
            _refuse_gaps(frame, settings)
            self.index_ = fit_index(_with_entity(frame, settings), settings)
        return self

    def transform(self, X: Any) -> Matrix:
        """The score of each row of X, as an (n, 1) array. It is NaN where a row has none."""
        check_is_fitted(self, "index_")
        with _raising_value_errors():
            frame = self._as_frame(X, is_fitting=False)
            settings = self.index_.settings
            _refuse_gaps(frame, settings)
            scores = self.index_.score(_with_entity(frame, settings))
        column: Matrix = scores.to_numpy(writable=True).reshape(-1, 1)
        return column

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The name of the one column of the output, which is ``score``."""
        check_is_fitted(self, "index_")
        if input_features is not None:
            names = [str(name) for name in input_features]
            # scikit-learn's checks look for the words of its own transformers.
            if hasattr(self, "feature_names_in_") and names != list(self.feature_names_in_):
                raise ValueError("input_features is not equal to feature_names_in_")
            if len(names) != self.n_features_in_:
                raise ValueError("input_features should have length equal to number of features")
        return np.array(["score"], dtype=object)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "index_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing is not None
        return tags

    def _feature_names(self) -> list[str]:
        """The columns of X as the settings name them."""
        if hasattr(self, "feature_names_in_"):
            return list(self.feature_names_in_)
        return [f"x{place}" for place in range(self.n_features_in_)]

    def _require_columns(self, settings: Settings) -> None:
        """Raise if X lacks a column that the parameters name, before it gets one of our own."""
        wanted = [name for name in wanted_columns(settings) if name != _ROW_NUMBER]
        names = self._feature_names()
        found, problems = match_names(wanted, names, msg("noun.column"), msg("source.the_frame"))
        if problems and not hasattr(self, "feature_names_in_"):
            absent = [name for name in wanted if name not in found]
            raise refusal("api.unnamed_columns", names=quoted(absent))
        if problems:
            raise InputError(*problems)

    def _as_frame(self, X: Any, *, is_fitting: bool) -> pl.DataFrame:
        """X as a polars frame. Its columns are recorded when fitting, and compared afterwards."""
        names = _column_names(X)
        if names and (is_fitting or hasattr(self, "feature_names_in_")):
            # A table may hold text, for its keys and categories, so it is not made an array.
            frame = as_polars(X)
            features = pl.DataFrame([frame[name] for name in names])
            validate_data(self, features, reset=is_fitting, skip_check_array=True)
            return frame

        requirements: dict[str, Any] = {"dtype": np.float64}
        if is_fitting:
            requirements["ensure_min_samples"] = _FEWEST_ROWS
            requirements["ensure_min_features"] = _FEWEST_COLUMNS
        if self.missing is not None:
            requirements["ensure_all_finite"] = "allow-nan"
        values = validate_data(self, X, reset=is_fitting, **requirements)
        return pl.DataFrame(list(map(pl.Series, self._feature_names(), values.T)))

    def _settings(self) -> Settings:
        """The parameters as the settings of an index, with the defaults of a transformer."""
        parameters = self.get_params(deep=False)
        parameters["fit"] = parameters.pop("fit_on")
        settings = {key: value for key, value in parameters.items() if value is not None}
        if self.indicators is None:
            taken: set[str] = set()
            for key in _NAMING_COLUMNS:
                taken.update(fold(str(name)) for name in as_list(settings.get(key, [])))
            free_columns = [name for name in self._feature_names() if fold(name) not in taken]
            settings["indicators"] = free_columns
        settings.setdefault("entity", _ROW_NUMBER)
        return Settings(**settings)


def _refuse_gaps(frame: pl.DataFrame, settings: Settings) -> None:
    """Raise if an indicator has a gap, and the user has not said what to do about gaps."""
    if "missing" in settings.model_fields_set:
        return
    columns = [find_column(frame, name) for name in settings.indicators]
    with_gaps = [column.name for column in columns if column is not None and _has_gaps(column)]
    if with_gaps:
        raise refusal("api.gaps", names=quoted(with_gaps))


def _column_names(X: Any) -> list[str]:
    """The names of a table's columns. An array has none, nor has a table that numbers them."""
    if hasattr(X, "column_names"):  # Arrow, whose `columns` are the data
        return list(X.column_names)
    labels = list(getattr(X, "columns", []))
    if all(isinstance(label, str) for label in labels):
        return labels
    return []


def _has_gaps(column: pl.Series) -> bool:
    return column.has_nulls() or (column.dtype.is_float() and column.is_nan().any())


def _with_entity(frame: pl.DataFrame, settings: Settings) -> pl.DataFrame:
    """The frame with numbers for its rows, if the index has no other key."""
    if settings.entity == (_ROW_NUMBER,):
        return frame.with_row_index(_ROW_NUMBER)
    return frame


@contextmanager
def _raising_value_errors() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputValueError(*error.problems) from None
