import copy

import pytest

import eigenindex
from tests.support import factor_data


def test_a_dict_is_the_same_index_as_its_file(project, monkeypatch):
    keys = project.index(factor_data()).keys
    given = copy.deepcopy(keys)
    monkeypatch.chdir(project.folder)
    summary = eigenindex.run(given)
    assert (summary.status, summary.rows_ranked) == ("published", 60)
    assert summary.results == project.results.resolve()
    assert given == keys
    assert eigenindex.run(project.definition).status == "unchanged"


def test_a_dict_may_hold_paths(project, tmp_path):
    keys = project.index(factor_data()).keys
    keys |= {"source": {"database": project.source, "table": "t"}, "output": tmp_path / "r.duckdb"}
    assert eigenindex.run(keys).results == (tmp_path / "r.duckdb").resolve()


def test_a_faulty_dict_has_the_errors_of_a_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    keys = {"name": "x", "entity": "id", "source": {"database": "s.duckdb", "table": "t"}}
    with pytest.raises(eigenindex.InputError, match="Did you mean 'indicators'"):
        eigenindex.run(keys | {"indicator": ["a", "b"]})
    with pytest.raises(eigenindex.InputError, match="'a'"):
        eigenindex.run(keys | {"indicators": {"a": "unset", "b": "higher"}})
    with pytest.raises(eigenindex.InputError, match="no database"):
        eigenindex.run(keys | {"indicators": ["a", "b"]})
    assert not list(tmp_path.iterdir())


def test_a_table_in_memory_is_pointed_to_fit():
    keys = {"entity": "id", "indicators": ["a", "b"]}
    frame = factor_data()
    in_dicts = [keys | {"name": "x", "source": rows} for rows in (frame, frame.lazy())]
    for mistaken in (frame, eigenindex.Settings(**keys), *in_dicts):
        with pytest.raises(eigenindex.InputError, match=r"use `eigenindex\.fit") as raised:
            eigenindex.run(mistaken)
        assert "\n" not in str(raised.value)
