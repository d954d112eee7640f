"""`accumulate`: the source holds a window, and every period stays."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from eigenindex.api.running import run_definition
from eigenindex.gates import provenance
from eigenindex.pipeline.options import RunOptions
from eigenindex.pipeline.runner import Runner
from eigenindex.schemas.definition.loading import load_definition
from eigenindex.sources.scan import spans
from tests.support import Project, factor_data

MODELS = {
    "frozen": {"frozen": True},
    "base": {"fit": {"base": [1]}},
    "per_period": {"fit": "per_period"},
}


def months(*numbers):
    def one(number):
        noise = np.random.default_rng(number).normal(0, 0.15, (3, 40))
        moved = [pl.col(name) + pl.Series(by) for name, by in zip("abc", noise, strict=True)]
        return factor_data(40, 3).with_columns(*moved, month=number, zone=pl.col("id") % 2)

    return pl.concat(map(one, numbers))


def corrected(frame, month):
    return frame.with_columns(
        a=pl.col("a") + 0.5 * ((pl.col("month") == month) & (pl.col("id") == 3))
    )


def started(project, **keys):
    project.index(months(1), period="month", accumulate=True, grades=3, **keys)
    project.run("--refit" if "frozen" in keys else "--start")
    return project


def periods(project):
    return project.column("SELECT DISTINCT month FROM x_scores ORDER BY 1").tolist()


@pytest.mark.parametrize(
    ("model", "large"),
    [
        ("frozen", True),
        *(
            pytest.param(*case, marks=pytest.mark.long)
            for case in [("base", False), ("base", True), ("frozen", False)]
        ),
        *(pytest.param("per_period", large, marks=pytest.mark.long) for large in (False, True)),
    ],
)
def test_windows_add_up_to_the_whole(project, tmp_path, model, large, monkeypatch, request):
    if large:
        request.getfixturevalue("beside")
        monkeypatch.setattr(spans, "FEWEST_ROWS", 0)
        monkeypatch.setattr(spans, "SHORTEST", 30)
    keys = MODELS[model] | {"retention": {"runs": 1}, "rollup": {"by": "zone"}}
    keys |= {"pillars": {"p": ["a", "b"], "q": ["c"]}}
    whole = started(Project(tmp_path / "whole"), **keys)
    whole.load(corrected(months(1, 2, 3, 4), 2)).define(accumulate=None).accept()
    started(project, **keys)
    for window in (months(2, 3), months(4), corrected(months(2), 2)):
        project.load(window).run()
    for view in "scores", "grades", "rollup", "pillar_scores", "contributions", "migration":
        found, wanted = (
            p.sql(f"FROM x_{view}").drop("run_id", strict=False) for p in (project, whole)
        )
        assert_frame_equal(found, wanted, check_row_order=False, abs_tol=1e-10, rel_tol=0)
    changes = "SELECT id, month, score_change, rank_change FROM x_changes ORDER BY month, id"
    assert_frame_equal(project.sql(changes), whole.sql(changes), abs_tol=1e-10)
    assert "between 1 and 2" in project.command("explain", 3, "--to", 2).out


@pytest.mark.long
def test_sql_tells_what_stood_on_a_date_and_when_it_was_corrected(project):
    started(project, frozen=True).load(months(1, 2)).run()
    first = project.value("SELECT score FROM x_scores WHERE id = 3 AND month = 1")
    project.load(corrected(months(1), 1).filter(pl.col("id") != 4)).run()
    old, new = project.sql("FROM x_ledger WHERE id = 3 AND month = 1 ORDER BY run_id").to_dicts()
    assert (old["score"], old["run_id"], new["run_id"], new["valid_to"]) == (first, 1, 3, None)
    assert old["valid_to"] == new["valid_from"] > old["valid_from"]
    assert new["score"] > first
    ended = project.column("SELECT id FROM x_ledger WHERE valid_to IS NOT NULL ORDER BY id")
    assert ended.tolist() == [3, 4]
    then = "(SELECT finished_at FROM x_runs WHERE run_id = 2)"
    stood = f"valid_from <= {then} AND coalesce(valid_to > {then}, true)"
    assert project.value(f"SELECT count(*) FROM x_ledger WHERE {stood}") == 80
    project.command("rollback")
    assert project.value("SELECT count(valid_to) FROM x_ledger") == 0


def test_a_refit_leaves_the_kept_periods_their_scores(project):
    before = started(project, frozen=True).sql("SELECT id, score FROM x_scores ORDER BY id")
    assert "keep the scores of an earlier one" in project.load(months(2)).run("--refit").out
    assert project.sql("SELECT id, score FROM x_scores WHERE month = 1 ORDER BY id").equals(before)
    assert project.column("SELECT DISTINCT month FROM x_contributions").tolist() == [2]


def test_a_ledger_can_begin_with_what_is_published(project):
    project.index(months(1, 2), period="month", fit={"base": [1]}).run()
    project.load(months(3)).define(accumulate=True).run()
    assert periods(project) == [1, 2, 3]
    assert project.sql("SELECT DISTINCT month, run_id FROM x_ledger ORDER BY 1").rows() == [
        (1, 1), (2, 1), (3, 2)
    ]  # fmt: skip


def test_what_would_lose_or_mix_periods_is_refused(project):
    assert "needs a `period`" in project.index(months(1), accumulate=True).refused()
    assert "do not move" in project.define(period="month").refused()
    started(project, fit="per_period").load(months(2))
    assert "another definition" in project.define(indicators=["a", "b"]).refused()
    assert "other key columns" in project.define(indicators=list("abc"), by="zone").refused()
    assert "other key columns" in project.define(by=None, entity=["zone", "id"]).refused()
    assert periods(project) == [1]


def test_without_it_the_last_copy_of_a_period_is_announced_first(project):
    project.index(months(1, 2), period="month", fit="per_period", retention={"runs": 1}).run()
    assert "Run 1 has its last copy" in project.load(months(2, 3)).run().out
    assert project.column("SELECT run_id FROM x_runs ORDER BY 1").tolist() == [1, 2]
    assert "last copy of 1" in project.command("prune", "--keep", 1).err
    assert project.value("SELECT count(*) FROM x_runs") == 2
    project.command("prune", "--keep", 1, "--force")
    assert project.value("SELECT count(*) FROM x_runs") == 1


def with_gaps(frame):
    """Entities lack a value in one month, or in two months running."""
    month, entity = pl.col("month"), pl.col("id")
    gap = (month > 1) & ((entity == month) | ((entity == 9) & month.is_in([2, 3])))
    kind = pl.when(~gap).then(pl.format("k{}", entity % 3))
    return frame.with_columns(a=pl.when(~gap).then("a"), kind=kind)


@pytest.mark.parametrize(
    ("keys", "windows"),
    [
        ({"missing": "carry_forward"}, [[2], [3], [4]]),
        *(
            pytest.param(keys, windows, marks=pytest.mark.long)
            for keys, windows in [
                ({"missing": "interpolate"}, [[2, 3], [2, 3, 4], [3, 4, 5], [2]]),
                (
                    {"missing": "carry_forward", "by": "zone", "on_invalid": "exclude"},
                    [[2], [3, 4]],
                ),
            ]
        ),
    ],
)
def test_gaps_are_filled_from_periods_that_have_left(project, tmp_path, keys, windows):
    indicators = dict.fromkeys("abc", "higher") | {"kind": {"categorical": True}}
    keys = keys | {"period": "month", "frozen": True, "indicators": indicators, "gates": "off"}
    whole = Project(tmp_path / "whole")
    for one, accumulate in ((whole, False), (project, True)):
        one.index(with_gaps(months(1)), accumulate=accumulate, **keys).run("--refit")
    whole.load(with_gaps(months(*range(1, max(map(max, windows)) + 1)))).run()
    for window in windows:
        project.load(with_gaps(months(*window))).run()
    query = "SELECT id, month, score, rank FROM x_scores ORDER BY month, id"
    assert_frame_equal(project.sql(query), whole.sql(query), abs_tol=1e-10, rel_tol=0)
    assert len(project.sql("FROM x_scores WHERE id = 9 AND month = 3")) == 1


@pytest.mark.long
def test_interpolating_the_base_later_moves_no_score(project):
    keys = {"period": "month", "fit": {"base": [2]}, "missing": "interpolate", "gates": "off"}
    project.index(with_gaps(months(1, 2)).drop("kind"), **keys).run()
    before = project.sql("SELECT id, month, score FROM x_scores")
    project.load(with_gaps(months(1, 2, 3, 4)).drop("kind")).run()
    after = project.sql("SELECT id, month, score FROM x_scores WHERE month < 3")
    assert len(after) == len(before) + 2
    assert_frame_equal(before, after.join(before, ["id", "month"], "semi"), check_row_order=False)


@pytest.mark.long
def test_a_ledger_is_not_doubled_or_dropped_unseen(project):
    started(project, frozen=True).load(months(2)).run()
    as_text = months(2, 3).with_columns(pl.col("month").cast(pl.Float64))
    assert "is DOUBLE now, and was INTEGER" in project.load(as_text).refused()
    outcome = project.load(months(1, 2)).define(accumulate=None).run(code=3)
    assert "would drop the ledger's history" in outcome.err


@pytest.mark.long
def test_segments_that_lag_or_merge_are_held(project):
    started(project, frozen=True, by="zone")
    late = project.load(months(2).filter(zone=0)).run(code=3)
    assert "zone '1' is missing from the new period 2" in late.err
    merged = project.load(months(1).with_columns(zone=pl.col("zone") * 0)).run(code=3)
    assert "20 rows that the ledger keeps for zone '1'" in merged.err


@pytest.mark.long
def test_a_period_without_inputs_is_said_so(project):
    started(project, frozen=True).load(months(2)).define(missing="carry_forward")
    assert "cannot fill this run's gaps" in project.run("--refit").out
    assert "Period 1 cannot be explained" in project.command("explain", 3).out
    project.command("report")


@pytest.mark.long
def test_a_window_that_only_shrinks_is_stale(project, monkeypatch):
    started(project, frozen=True).load(months(1, 2)).run()
    monkeypatch.setattr(provenance, "in_seconds", lambda limit: 0)
    project.load(months(2)).define(stale_after="1d")
    assert "brought nothing new" in project.run(code=3).err


@pytest.mark.long
def test_a_preview_misses_no_period_that_is_kept(project):
    started(project, frozen=True).load(months(2)).run()
    summary = run_definition(
        load_definition(project.definition), RunOptions(preview=True), Runner()
    )
    assert "would be held" not in summary.headline
    assert not any("now frozen" in text for _, text in summary.notices)


@pytest.mark.parametrize("model", ["base", "per_period", "pinned"])
def test_a_lost_ledger_is_not_begun_again_unasked(project, model):
    started(project, **MODELS.get(model, {"frozen": True}))
    if model == "pinned":
        project.command("export", "--out", project.folder / "model.json")
        project.define(frozen="model.json")
    project.results.unlink()
    project.load(months(1, 2))
    for command in ("run", "check"):
        assert "To begin one, run with --start" in project.command(command, code=2).err
    assert not project.results.exists()
    project.command("check", "--start")
    assert "Published run 1" in project.run("--start").out
    assert "Published run 2" in project.load(months(3)).run().out
