"""Every argument that is a path refuses anything else by name."""

import pytest

import eigenindex
from eigenindex.api.databases import load_table, write_results
from tests.support import factor_data


def test_a_frame_is_no_path():
    frame = factor_data()
    index = eigenindex.fit(frame, entity="id", indicators=["a", "b"])
    for call in (
        lambda: eigenindex.load(frame),
        lambda: index.save(frame),
        lambda: load_table(frame, "t"),
        lambda: write_results(index, index.rank(frame), frame, name="x"),
    ):
        with pytest.raises(eigenindex.InputError, match="must be the path of a file"):
            call()
