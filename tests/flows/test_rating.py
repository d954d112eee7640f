"""Two years in the life of examples/rating, on a real Prefect server."""

import runpy
import shutil
import signal
import subprocess
import sys
from types import SimpleNamespace

import duckdb
import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.flows.harness import eventually
from tests.support import ROOT, invoke, posix_only

pytestmark = [pytest.mark.xdist_group("prefect"), pytest.mark.long, posix_only]
KEYS = ["market", "customer", "month"]


def valid(rows):
    return rows.filter(pl.col("income") >= 1, pl.len().over(KEYS) == 1)


def values(rows):
    return rows.select(pl.col("income").log(), "savings", "utilisation", "days_late").to_numpy()


class Books:
    """What the ledger should hold, worked out with NumPy alone."""

    def __init__(self, first):
        self.models, self.entries, self.standing = {}, [], {}
        for (market,), rows in valid(first).group_by("market"):
            x = values(rows)
            vector = np.linalg.svd(np.corrcoef(x.T))[0][:, 0]
            self.models[market] = x.mean(0), vector * np.sign(vector[0]) / x.std(0, ddof=1)

    def publish(self, window, run_id):
        now = {}
        for (market,), rows in valid(window).group_by("market"):
            mean, weights = self.models[market]
            now |= zip(rows[KEYS].rows(), (values(rows) - mean) @ weights, strict=True)
        months = set(window["month"])
        for key, (score, run) in list(self.standing.items()):
            if key[2] in months and not abs(now.get(key, np.inf) - score) < 1e-9:
                self.entries.append((*key, score, run, True))
                del self.standing[key]
        self.standing = {key: (score, run_id) for key, score in now.items()} | self.standing

    def ledger(self):
        rows = [*self.entries, *((*key, *entry, False) for key, entry in self.standing.items())]
        frame = pl.DataFrame(rows, [*KEYS, "score", "run_id", "ended"], orient="row")
        below = (frame["score"].to_numpy()[:, None] < [-2, -0.7, 0.7, 2]).sum(axis=1)
        return frame.with_columns(grade=np.array(list("ABCDE"))[below])


def changed(load, rows, number, **columns):
    some = (pl.col("month") == load.month(number, 0)["month"][0]) & (pl.col("customer") % 50 == 7)
    return rows.with_columns(**{n: pl.when(some).then(x).otherwise(n) for n, x in columns.items()})


def downstream(api):
    runs = api.every("/flow_runs/filter", flows={"name": {"any_": ["watch-list"]}})
    return sorted(one["parameters"]["run_id"] for one in runs if one["state_name"] == "Completed")


def assert_the_ledger_is_the_books(folder, books):
    def sql(query):
        with duckdb.connect(folder / "rating_results.duckdb", read_only=True) as connection:
            return connection.sql(query).pl()

    assert sql("FROM rating_runs").height <= 4  # three, and the one that fitted the model
    ledger, wanted = (
        sql("SELECT *, valid_to IS NOT NULL AS ended FROM rating_ledger"),
        books.ledger(),
    )
    assert wanted["ended"].sum() > 60
    assert_frame_equal(
        *(one[wanted.columns].sort(*KEYS, "run_id") for one in (ledger, wanted)),
        abs_tol=1e-9,
        check_dtypes=False,
    )
    rank = pl.col("score").round(9).rank("min", descending=True).over("market", "month")
    now = wanted.filter(~pl.col("ended")).select(*KEYS, "score", "grade", rank=rank).sort(KEYS)
    scores = sql("FROM rating_scores")[now.columns].sort(KEYS)
    assert_frame_equal(scores, now, abs_tol=1e-9, check_dtypes=False)
    assert scores["month"].n_unique() == 24
    assert sql("FROM rating_excluded").height == sum(n % 3 for n in range(1, 25))
    assert sql("FROM rating_validation WHERE statistic = 'auc' AND value > 0.7").height == 2 * 22
    watched = now.filter(pl.col("month") == pl.col("month").max(), grade="E")["customer"]
    assert sorted(pl.read_csv(folder / "watch_list.csv")["customer"]) == sorted(watched)


def test_24_months(flows, api, tmp_path):
    folder = shutil.copytree(
        ROOT / "examples" / "rating",
        tmp_path / "rating",
        ignore=shutil.ignore_patterns("*.duckdb*"),
    )
    load, definition = SimpleNamespace(**runpy.run_path(folder / "load.py")), folder / "rating.yaml"
    books, published = Books(load.window(1)), []

    def run(rows, state="Completed", stands=True, **switches):
        load.store(rows, folder)
        ended = flows.run_index(definition, return_state=True, **switches)
        assert ended.name == state, ended.message
        if state == "Completed":
            published.append(ended.result().run_id)
            if stands:
                books.publish(rows, published[-1])

    environment = api.environment | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"}
    with subprocess.Popen([sys.executable, folder / "downstream.py"], env=environment) as served:
        try:
            eventually(lambda: "watch-list" in str(api.post("/automations/filter")))
            for today in range(1, 25):
                rows = load.window(today)
                if today == 6:  # a late correction, which the next load takes back
                    rows = changed(load, rows, 5, savings=pl.col("savings") + 1)
                if today == 9:
                    rows = pl.concat([rows, rows.tail(2)])
                if today == 12:  # income in cents, from one market
                    cents = (pl.col("month") == rows["month"].max()) & (pl.col("market") == "south")
                    run(rows.with_columns(income=pl.col("income") * (1 + 99 * cents)), "Held")
                if today == 15:  # wrong in a way that no gate can see, and rolled back
                    wrong = changed(load, rows, 15, savings=pl.col("savings") + 0.1)
                    run(wrong, stands=False)
                    assert invoke("rollback", definition).code == 0
                    run(wrong, "Unchanged")
                run(rows, refit=today == 1)
                if today == 20:  # a backfill of one old month
                    run(changed(load, load.month(4, today), 4, utilisation=0.99))
            run(rows, "Unchanged")
            eventually(lambda: len(downstream(api)) >= len(published), 600)
        finally:
            served.send_signal(signal.SIGINT)

    assert downstream(api) == published
    assert len(published) == 26
    assert_the_ledger_is_the_books(folder, books)
    artifacts = api.artifacts(api.runs(SimpleNamespace(definition=definition))[-1]["id"])
    assert {"rating-drift", "rating-migration", "rating-validation"} <= artifacts.keys()
    assert sum("chart" in key for key in artifacts) == 3
