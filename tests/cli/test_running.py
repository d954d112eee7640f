"""What `run` tells a machine: JSON, several definitions, and input that has gone stale."""

import json

import duckdb
import pytest

from tests.support import Project, factor_data, invoke


@pytest.mark.long
def test_several_definitions_each_get_a_line_and_the_worst_code_wins(tmp_path):
    held, broken, good = (Project(tmp_path / n).index(factor_data(), name=n) for n in "hbg")
    held.run()
    held.change("UPDATE t SET a = a * 1000")
    broken.define(metod="x")
    good.change("UPDATE t SET a = NULL WHERE id = 1")
    files = [held.definition, broken.definition, tmp_path / "absent.yaml", *[good.definition] * 2]
    done = invoke("run", *files, "--json")
    lines = [json.loads(line) for line in done.out.splitlines()]
    keys = "name", "status", "run_id", "rows_ranked", "rows_excluded"
    assert [tuple(map(line.get, keys)) for line in lines] == [
        ("h", "held", None, None, None),
        ("b", "failed", None, None, None),
        ("absent", "failed", None, None, None),
        ("g", "published", 1, 59, 1),
        ("g", "unchanged", 1, 59, 1),
    ]
    assert [bool(line["problems"]) for line in lines] == [True, True, True, False, False]
    assert done.code == 3
    assert json.loads(good.command("check", "--json").out)["status"] == "checked"
    assert invoke("run", good.definition, tmp_path / "prefect.yaml").code == 0
    assert invoke("run", broken.definition, good.definition).code == 2


@pytest.mark.long
def test_input_that_stays_the_same_for_too_long_is_held(project):
    project.index(factor_data(), stale_after="35d").run()
    project.run()
    with duckdb.connect(project.results) as connection:
        connection.execute(
            "UPDATE _eigenindex.runs SET finished_at = finished_at - INTERVAL 36 DAY"
        )
    assert "`stale_after: 35d`" in project.run(code=3).err
    # Neither another definition nor `check` makes the data any fresher.
    project.command("check", code=3)
    project.define(grades=3).run(code=3)
    project.change("UPDATE t SET a = a + 0.1 WHERE id = 1").run()
    project.run()
    assert "no duration" in project.define(stale_after="soon").refused()
