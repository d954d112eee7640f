"""Rows that hold what belongs to no member of their group are asked about."""

import numpy as np
import polars as pl

from tests.importing.advice import advised

DISTRICTS = ["Avon", "Bray", "Cove", "Dale", "Esk", "Fen"]


def wards(scale_of_last):
    """Six districts, each with five wards and a last row whose figures are scaled."""
    generator = np.random.default_rng(0)
    rows = []
    for district in DISTRICTS:
        scales = {f"{district}{ending}": 1 for ending in ("by", "ford", "ham", "ton", "wick")}
        scales[f"{district} unassigned"] = scale_of_last
        for ward, scale in scales.items():
            rows.append([district, ward, *(scale * generator.uniform(200, 900, 3)).round(1)])
    return pl.DataFrame(rows, schema=["district", "ward", *"abc"], orient="row").write_csv()


def test_a_small_row_named_alike_in_each_group_is_asked_about(draft, question):
    message = question(wards(0.05))
    assert "assigned to no other row" in message
    drop, _ = advised(message)
    assert drop[1::2] == [f"{district} unassigned" for district in DISTRICTS]
    drafted = draft(wards(0.05), *drop)
    assert drafted.rows.height == 30
    assert "`gates.source_change`" in drafted.text


def test_a_shared_word_alone_is_no_evidence(draft):
    assert draft(wards(1)).rows.height == 36
