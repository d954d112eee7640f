"""Which runs stay, which data stays out, and what an earlier run may still show."""

import shutil

import duckdb
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

from tests.gates.samples import months
from tests.pipeline.test_time import panel
from tests.results.store.test_results import nudge, run_ids
from tests.support import Project, factor_data, invoke


@pytest.mark.parametrize("by_hand", [False, True])
@pytest.mark.long
def test_retention_counts_runs_that_stood(project, by_hand):
    project.index(factor_data(), retention=None if by_hand else 2).run()
    nudge(project)
    project.command("rollback")
    nudge(project)
    if by_hand:
        assert "rolled back" in project.command("history").out
        project.command("prune", "--keep", 2)
    assert run_ids(project) == [1, 3]
    assert "Run 1 is current" in project.command("rollback").out


@pytest.mark.long
def test_the_run_that_fitted_the_model_stays(project):
    project.index(factor_data(), frozen=True, retention=1).run("--refit")
    nudge(project), nudge(project)
    assert run_ids(project) == [1, 3]
    assert "fitted the model in use" in project.command("prune", "--run", 1, code=2).err
    project.run("--refit")
    assert run_ids(project) == [4]


@pytest.mark.long
def test_rejected_data_is_held_however_many_runs_later(project):
    good = factor_data()
    bad = good.with_columns(pl.col("a") + (pl.col("id") == 5))
    project.index(good, retention=1).run()
    project.define(retention=2).load(bad).run()
    project.command("rollback")
    project.define(retention=1).load(good)
    nudge(project), nudge(project)
    assert run_ids(project) == [4]
    for options in ([], ["--refit"]):
        assert "data of run 2, which was rolled back" in project.load(bad).run(*options, code=3).err
    project.load(bad.with_columns(pl.col("b") + 0.1)).define(indicators=list("abc"))
    assert "The values of 'a' are those of run 2" in project.run(code=3).err
    project.run("--force")
    project.load(good).run()
    project.load(bad).run()


@pytest.mark.long
def test_a_new_month_does_not_bring_back_the_rejected_one(project):
    frames = months(4, 60)
    project.index(pl.concat(frames[:2]), period="month").run()
    project.load(pl.concat(frames[:3])).run()
    project.command("rollback")
    assert "in period 3 are those of run 2" in project.load(pl.concat(frames)).run(code=3).err
    project.change("UPDATE t SET a = a + 0.5 WHERE month = 3 AND rowid % 9 = 0").run()


@pytest.mark.parametrize("period", [None, "month"])
@pytest.mark.long
def test_rejected_rows_are_known_beside_late_ones(project, period):
    first, second = months(2, 60, stay=1)
    bad = (second if period else first).with_columns(pl.col("a") + (pl.col("id") == "5"))
    rest = [first] if period else []
    project.index(first[:55], period=period).run()
    rest = [frame[:55] for frame in rest]
    project.load(pl.concat([*rest, bad[:55]])).run()
    project.command("rollback")
    assert "are those of run 2" in project.load(pl.concat([*rest, bad])).run(code=3).err
    project.change("UPDATE t SET a = a - 1 WHERE id = '5'").run()


def test_a_rejected_definition_does_not_reject_its_data(project):
    project.index(factor_data()).run()
    project.define(components=1).run()
    project.command("rollback")
    project.define(components=2).run()
    assert "definition and data of run 2" in project.define(components=1).run(code=3).err


def test_a_frozen_index_fits_only_when_asked(project):
    assert "--refit" in project.index(factor_data(), frozen=True).refused()
    assert not project.results.exists()
    project.run("--refit")
    project.results.unlink()
    assert "holds no model" in project.refused()
    project.define(frozen=False).run()
    assert "`components` changed" in project.define(frozen=True, components=1).refused()
    assert "frozen in run 1" in project.define(components=None).run().out


@pytest.mark.long
def test_two_sources_under_one_name(tmp_path):
    north, south = Project(tmp_path / "north"), Project(tmp_path / "south")
    north.index(factor_data(), output="../all.duckdb").run()
    south.index(factor_data().with_columns(pl.col("a") + 0.1), output="../all.duckdb")
    error = south.run(code=3).err
    assert f"'{north.source}'" in error
    assert f"'{south.source}'" in error
    south.run("--accept")
    nudge(south)
    north.run(code=3)
    south.change("CREATE TABLE u AS FROM t LIMIT 59")
    assert (
        "table 'u'"
        in south.define(source={"database": "source.duckdb", "table": "u"}).run(code=3).err
    )


@pytest.mark.parametrize("missing", ["mean", "pca", "carry_forward"])
def test_categories_are_stored_as_codes(project, missing):
    kind = pl.when((pl.col("id") > 1) | (pl.col("year") == 2019)).then(pl.col("id") % 4)
    indicators = {
        "a": {"transform": "log", "direction": "free"},
        "kind": "categorical",
        "b": "free",
    }
    frame = panel().with_columns(kind=kind)
    keys = {"period": "year", "fit": "per_period", "missing": missing}
    project.index(frame, indicators=indicators, **keys).run()
    cells = project.sql("FROM x_contributions WHERE id = 6 AND year = 2020 ORDER BY indicator")
    assert cells["indicator"].to_list() == ["a", "b", "kind=0", "kind=1", "kind=2", "kind=3"]
    row = frame.filter(id=6, year=2020)
    assert_allclose(cells["value"], [np.log(row["a"][0]), row["b"][0], 0, 0, 1, 0])
    assert project.value("SELECT count(*) FROM x_contributions WHERE filled") == 2 * 2 * 4
    sums = "SELECT id, year, sum(contribution) AS total FROM x_contributions GROUP BY ALL"
    assert (
        project.value(f"SELECT max(abs(total - score)) FROM x_scores NATURAL JOIN ({sums})") < 1e-9
    )


def test_many_categories_stay_small(project, beside):
    codes = np.random.default_rng(0).integers(100, size=(2, 20_000))
    frame = factor_data(20_000, 2).with_columns(c=codes[0], d=codes[1])
    project.index(
        frame, indicators={"a": "free", "b": "free", "c": "categorical", "d": "categorical"}
    ).run()
    sizes = {
        file.name.partition(".")[0]: file.stat().st_size
        for file in project.folder.glob("*.runs/*/*")
    }
    assert sizes["inputs"] < 20_000 * 4 * 8 * 2
    assert sizes["scores"] < 20_000 * 30 * 8


def stored_values(project):
    """The text of every view and of every stored file."""
    texts = [str(project.sql("FROM x_attempts").rows())]
    files = project.sql("SELECT file, data FROM _eigenindex.files").rows()
    files += [(file.name, file.read_bytes()) for file in project.folder.glob("*.runs/*/*")]
    for name, data in files:
        texts.append(
            str(pl.read_parquet(data).rows()) if name.endswith("parquet") else data.decode()
        )
    with duckdb.connect(project.results, read_only=True) as connection:
        tables = connection.sql(
            "SELECT table_name FROM duckdb_tables() WHERE table_name LIKE 'x/%'"
        )
        texts += [
            str(connection.sql(f'FROM _eigenindex."{t}"').fetchall()) for (t,) in tables.fetchall()
        ]
    return "\n".join(texts)


@pytest.mark.parametrize("large", [False, True])
@pytest.mark.long
def test_keep_inputs_false_reaches_every_run(project, large, request):
    if large:
        request.getfixturevalue("beside")
    secret = pl.when(id=7, year=2020).then(73.25).when(id=7, year=2021).then(10.6875)
    frame = panel().with_columns(a=secret.otherwise("a"))
    project.index(frame, period="year", clusters={"method": "kmeans", "count": 4}).run()
    project.define(indicators={"a": {"max": 50}, "b": "higher"}).refused()
    assert "73.25" in stored_values(project)
    assert "10.6875" in stored_values(project)

    project.define(indicators=list("abcde"), keep_inputs=False)
    assert "look suspect" in project.run().out
    assert "73.25" in project.command("check").out
    project.command("rollback")
    assert (
        project.value("SELECT count(*) FROM duckdb_views() WHERE view_name LIKE 'x_contrib%'") == 0
    )
    project.define(indicators={"a": {"max": 50}, "b": "higher"}).refused()
    assert "73.25" not in stored_values(project)
    assert "10.6875" not in stored_values(project)
    assert "makes up" not in stored_values(project)
    assert run_ids(project, "history") == [1, 2]


class Story:
    """What a user has done to an index, and so what they may expect of it."""

    def __init__(self, folder, generator):
        self.project, self.generator, self.count = Project(folder / "0"), generator, 0
        self.keep = int(generator.integers(1, 4))
        self.project.index(self.table(0), retention=self.keep, output="r.duckdb").run()
        self.loaded = 0
        self.data = {1: 0}  # of each run
        self.replaced = {1: None}
        self.scores = {1: self.project.scores()}
        self.current, self.promised = 1, {1}
        self.rejected = set()

    @staticmethod
    def table(version):
        """Odd versions of 7 or more are in another unit."""
        unit = 100 if version >= 7 and version % 2 else 1
        return factor_data().with_columns(pl.col("a") * unit, pl.col("b") + version / 50)

    def line(self, run):
        return [run, *self.line(self.replaced[run])] if run else []

    def faults(self):
        now = self.data[self.current]
        units = [self.table(version)["a"][0] for version in (now, self.loaded)]
        return {"unit"} if units[0] != units[1] else set()

    def has_changed_unit(self):
        """Whether a change of unit has been accepted, and so has become usual."""
        return len({self.table(self.data[run])["a"][0] for run in self.line(self.current)}) > 1

    def load(self):
        self.loaded = int(self.generator.integers(10))
        self.project.load(self.table(self.loaded))

    def run(self, *options):
        outcome = invoke("run", self.project.definition, *options)
        assert outcome.code in (0, 3), outcome.err
        if "Published" not in outcome.out:
            assert self.loaded in {self.data[self.current], *self.rejected} or self.faults()
            return
        is_new_fault = self.faults() and not self.has_changed_unit()
        assert options or not (self.loaded in self.rejected or is_new_fault)
        run = max(self.data) + 1
        self.data[run], self.replaced[run], self.current = self.loaded, self.current, run
        self.scores[run] = self.project.scores()
        self.rejected.discard(self.loaded)
        self.promised = (self.promised | {run}) & set(self.line(run)[: self.keep])

    def accept(self):
        self.run("--accept")

    def rollback(self):
        if not (others := sorted(set(run_ids(self.project)) - {self.current})):
            return
        target = int(self.generator.choice(others))
        self.project.command("rollback", "--to", target)
        stored = {*others, self.current}
        stand = set(self.line(target)) & stored
        self.rejected -= {self.data[run] for run in stand}
        self.rejected |= {self.data[run] for run in set(self.line(self.current)) & stored - stand}
        self.rejected.discard(self.data[target])
        self.current, self.promised = target, self.promised | {target}

    def prune(self):
        keep = int(self.generator.integers(1, 3))
        self.project.command("prune", "--keep", keep)
        self.promised &= set(self.line(self.current)[:keep])

    def rename(self):
        self.count += 1
        self.project.results.rename(self.project.folder / f"r{self.count}.duckdb")
        self.project.define(output=f"r{self.count}.duckdb")
        self.run()

    def move(self):
        self.count += 1
        keys, folder = self.project.keys, self.project.folder
        self.project = Project(shutil.move(folder, folder.with_name(str(self.count))))
        self.project.keys = keys

    def check(self):
        assert_allclose(self.project.scores(), self.scores[self.current])
        for run in self.promised:
            query = f"SELECT score FROM x_history WHERE run_id = {run} ORDER BY id"
            assert_allclose(self.project.column(query), self.scores[run])


STEPS = ["load run"] * 5 + ["load accept", "accept", "run", "prune", "rename", "move"]
STEPS += ["rollback"] * 3


@pytest.mark.parametrize(
    "seed", [1, *(pytest.param(seed, marks=pytest.mark.long) for seed in range(2, 12))]
)
@pytest.mark.long
def test_any_history_keeps_its_promises(tmp_path, seed, request):
    if seed % 2:
        request.getfixturevalue("beside")
    generator = np.random.default_rng(seed)
    story = Story(tmp_path, generator)
    for steps in generator.choice(STEPS, 12 if seed < 2 else 40):
        for step in steps.split():
            getattr(story, step)()
        story.check()
