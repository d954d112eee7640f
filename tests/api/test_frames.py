"""Tables from other libraries."""

import os
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

import eigenindex
from tests.support import ROOT, factor_data


def table():
    return factor_data(indicators=3).with_columns(k=pl.col("id") % 2)


def test_fit_takes_arrow_and_shows_itself():
    frame = table().rename({"a": "<b>a"}).with_columns(b=pl.when(pl.col("id") != 3).then("b"))
    keys = {"entity": "id", "indicators": ["<b>a", "b", "c"]}
    index = eigenindex.fit(frame, **keys)
    for other in frame.to_arrow(), frame.lazy():
        assert eigenindex.fit(other, **keys).rank(other).equals(index.rank(frame))
    assert "3 indicators" in repr(index)
    assert "&lt;b&gt;a" in index._repr_html_()
    assert "<b>a" not in index._repr_html_()


WITH_PANDAS = """
import eigenindex, pandas, polars, pytest
frame = polars.read_parquet("t.parquet")
keys = {"entity": "id", "indicators": {"a": "higher", "b": "higher", "k": "categorical"}}
given = frame.to_pandas().astype({"k": "category", "b": "Float64"}).set_index("id")
given["unused"] = [1, "x"] * 30
assert eigenindex.fit(given, **keys).rank(given).equals(eigenindex.fit(frame, **keys).rank(frame))
with pytest.raises(eigenindex.InputError, match="one type"):
    eigenindex.fit(given.assign(a=given["unused"]), **keys)

from eigenindex.api.fitting import validate_table
assert validate_table(given, keys).columns == ["id", "a", "b", "k"]

from sklearn.utils import estimator_checks as checks
from eigenindex.sklearn import CompositeIndex
for check in (
    checks.check_dataframe_column_names_consistency,
    checks.check_transformer_get_feature_names_out_pandas,
    checks.check_set_output_transform_pandas,
):
    check("CompositeIndex", CompositeIndex(method="squared_loadings"))
"""


@pytest.mark.long
def test_fit_takes_pandas(tmp_path):
    """In a process of its own, since other libraries import pandas wherever they find it."""
    if not (pandas := Path(sys.prefix) / "pandas").exists():
        pytest.skip("`python dev.py test-long` installs pandas")
    frame = table().with_columns(b=pl.when(pl.col("id") != 3).then("b"))
    frame.write_parquet(tmp_path / "t.parquet")
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (ROOT, pandas)))}
    subprocess.run([sys.executable, "-c", WITH_PANDAS], cwd=tmp_path, env=environment, check=True)
