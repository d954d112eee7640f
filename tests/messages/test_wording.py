"""Numbers, plurals and blame in what users read."""

import re

import numpy as np
import polars as pl
import pytest

from eigenindex.errors import InputError
from eigenindex.messages import joined, msg, quoted, written
from eigenindex.messages.language import Language
from eigenindex.messages.notices import notice
from eigenindex.report.blocks import significant
from eigenindex.schemas.definition.loading import load_definition
from tests.support import factor_data
from tools import catalogues

ZH = Language("zh")


@pytest.mark.parametrize(
    ("value", "style", "text"),
    [
        (67183.2, ".4g", "67,183"),
        (253.0, ".2g", "253"),
        (-2_500_000, "g", "-2,500,000"),
        (0.0000123456, "+.3g", "+0.0000123"),
        (1e-05, "", "0.00001"),
        (3.14159, ".3g", "3.14"),
        (1e70, "g", "1e+70"),
        ("see", "", "see"),
        (True, "", "True"),
    ],
)
def test_numbers_are_written_out(value, style, text):
    assert written(value, style) == text


def test_no_language_gives_a_readable_number_an_exponent():
    message = joined(*(msg("gate.scores_move", size=size) for size in (67183.2, 0.00004)))
    for text in (message, ZH.word(message)):
        assert "67,183" in text
        assert "0.00004" in text
    assert (significant(0.00004), significant(3e13)) == ("0.00004", "30,000,000,000,000")


@pytest.mark.parametrize(
    ("mean", "text"), [(253.4, "253 places"), (1.0, "1 place"), (0.0671, "0.067 places")]
)
def test_places(mean, text):
    assert f"by {text} on" in notice("influence", {"entity": "a", "mean": mean, "largest": 300})


def test_a_verb_agrees_with_a_list_of_names():
    assert msg("pillars.in_none", names=quoted("a")).startswith("'a' is in no pillar")
    assert msg("pillars.in_none", names=quoted("ab")).startswith("'a' and 'b' are in no pillar")
    assert " are " in msg("pillars.in_none", names=quoted("abc", most=1))
    single = (forms[0] for forms in catalogues.english().values() if len(forms) == 1)
    assert [text for text in single if re.search(r"(^|and |but )\{names\} (is|has) ", text)] == []


@pytest.mark.parametrize(
    ("line", "english", "chinese"),
    [
        ("indicators: {a: {goalposts: 3}, b: higher}", "a list in brackets", "方括号"),
        ("indicators: {a: {goalposts: [3]}, b: higher}", "goalposts` is [3], but", "两个数"),
        (
            "indicators: {a: {target: [1, 2, 3]}, b: higher}",
            "[1, 2, 3], but should be two",
            "两个数",
        ),
        ("title: [a, b]", "is [a, b], but should be a single name", "单个名称"),
        ("title: ''", "should not be empty", "不能为空"),
        ("output: {a: b}", "is {a: b}, but should be a single path", "单个路径"),
        ("lock_timeout: inf", "a finite number", "有限"),
        ("max_age: 1.5", "a whole number", "整数"),
        ("intervals: maybe", "true or false", "true 或 false"),
        ("levels: first_component", "a list in brackets", "方括号"),
        ("pillars: [a, b]", "keys with values", "键和值"),
        ("title: a: b", "at column 9", "第 9 列"),
    ],
)
def test_a_bad_value_is_told_in_our_own_words(tmp_path, line, english, chinese):
    rest = "" if line.startswith("indicators") else "\nindicators: [a, b]"
    path = tmp_path / "x.yaml"
    path.write_text(f"name: x\nsource: {{parquet: t}}\nentity: id\n{line}{rest}")
    with pytest.raises(InputError) as caught:
        load_definition(path)
    assert english in str(caught.value)
    assert not re.search(r"a valid|tuple|Input|str\b", str(caught.value))
    assert chinese in caught.value.worded(ZH.word)


def test_near_duplicates_are_not_said_to_share_little(project):
    generator = np.random.default_rng(1)
    a, b, noise = generator.normal(size=(3, 60))
    twin = a + 0.1 * b + 0.01 * noise
    frame = pl.DataFrame({"id": range(60), "a": a, "b": b, "c": twin})
    out = project.index(frame, indicators=dict.fromkeys("abc", "free")).run().out
    assert "Near-duplicates lower it" in out
    assert "share little" not in out


def test_few_rows_are_blamed_and_an_empty_grade_is_named(project):
    grades = {"cuts": [0, 1000], "labels": ["top", "good", "poor"]}
    out = project.index(factor_data(5, 8), grades=grades, method="variance_weighted").run().out
    assert "there are 5 rows for 8 indicators" in out
    assert "from one another" not in out
    assert "No row has the grade 'top'" in out
    assert not project.value("SELECT count(*) FROM x_diagnostics WHERE statistic = 'dependent'")
