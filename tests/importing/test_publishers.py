"""Downloads go through `init` as they are, and `run` ranks the right entities and values."""

from pathlib import Path

import duckdb
import numpy as np
import pytest

from tests.importing import publishers
from tests.importing.advice import advised
from tests.importing.publishers import PUBLISHERS, VALUES, YEARS
from tests.support import invoke

SHARED = Path(__file__).parents[3] / "shared"


def ranked():
    with Path("x.yaml").open("a", encoding="utf-8") as definition:
        definition.write("intervals: false\nsensitivity: false\n")
    outcome = invoke("run", "x.yaml")
    assert outcome.code == 0, outcome.err
    with duckdb.connect("x_results.duckdb", read_only=True) as connection:
        return connection.sql("FROM x_scores").pl()


@pytest.mark.long
@pytest.mark.parametrize("publisher", PUBLISHERS)
def test_a_download_is_ranked(publisher, save, draft):
    download = publisher()
    file = save(download.text.encode(download.encoding))
    definition = draft(file, *download.options).definition
    assert list(definition["indicators"]) == download.series
    scores = ranked()
    scores = scores.sort(definition["entity"], *filter(None, [definition.get("period")]))
    assert scores[definition["entity"]].unique(maintain_order=True).to_list() == download.places
    years = [YEARS.index(year) for year in download.years]
    x = VALUES[:, :, years].transpose(0, 2, 1).reshape(-1, 3)
    z = (x - x.mean(axis=0)) / x.std(axis=0, ddof=1)
    first = np.linalg.svd(z)[2][0]
    np.testing.assert_allclose(scores["score"], z @ first * np.sign(first.sum()), atol=1e-9)


def test_a_dimension_without_a_total_is_asked_about_and_both_answers_work(save, draft):
    file = save(publishers.ireland_cso().text.replace("15 years and over", "25 years and over"))
    said = invoke("init", file, "--rest", "free").err
    assert "'25 years and over' and '15 - 24 years'" in said
    where, _, series, as_they_are = advised(said)
    assert as_they_are == ["--entity", "none"]
    assert (
        list(draft(file, *where, "--drop", "Ireland").definition["indicators"]) == publishers.SERIES
    )
    assert "Output, 15 - 24 years" in draft(file, *series, "--drop", "Ireland").text


@pytest.mark.long
@pytest.mark.skipif(not SHARED.is_dir(), reason="the publishers' files are not here")
@pytest.mark.parametrize(
    ("file", "rows", "indicators"),
    [
        ("cases/annex.xlsx", 12, ["Life span", "Years in school", "Income per head"]),
        ("cases/flags.tsv", 34, ["EMP", "EDU", "NET"]),
        ("cases/groups_below.csv", 12, ["life", "school", "income"]),
        ("cases/long_breakdown.csv", 12, ["Income", "Rooms", "Employment", "Water", "Life span"]),
        ("cases/outlook.xls", 36, ["Output per head", "Investment", "Saving"]),
        ("cases/survey_marks.csv", 10, ["T_001E", "T_002E", "T_003E"]),
        ("files/eurostat_sdg_08_10.tsv", 805, ["CLV10_EUR_HAB", "CLV_PCH_PRE_HAB"]),
        ("files/imf_weo.xls", 540, 2),
        ("files/oecd_better_life.csv", 36, 24),
    ],
)
def test_files_as_they_were_saved(draft, file, rows, indicators):
    found = list(draft(SHARED / file).definition["indicators"])
    assert indicators in (found, len(found))
    assert ranked().height == rows
