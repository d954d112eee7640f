"""A summary says a warning of many periods once."""

from eigenindex.model.description.findings import Findings
from eigenindex.model.description.repeats import said_once
from eigenindex.model.description.tables import notices_table


def test_a_warning_of_many_periods_is_said_once():
    periods = [Findings(period=str(year)) for year in range(2020, 2023)]
    for n, found in enumerate(periods):
        found.warn("low_kmo", kmo=0.4 + n / 100)
        found.warn("tiny_weights", indicators=["a"], total=1)
        found.inform("geometric")
    (_, kmo), (_, tiny), (level, _) = said_once(notices_table(periods), "2021")
    assert "0.410" in kmo
    assert "2020 and 2022 have a warning of this kind too" in kmo
    assert tiny.startswith("In 2020, 2021 and 2022: Almost no weight")
    assert level == "info"
