"""What we accept as cron means the same to Prefect."""

from datetime import UTC, datetime
from itertools import islice

import pytest
from cronsim import CronSim
from prefect.server.schemas.schedules import CronSchedule

from eigenindex.schemas.definition.cron import plain_cron


@pytest.mark.parametrize(
    "cron",
    [
        "30 2 * * *", "*/15 9-17 * * mon-fri", "0 0 L * *", "0 9 * * 5#2", "0 0 1,15 * 7",
        "0 5-5 * * *", "0 0 * * 1/3", "0 0 31/24 * *", "0 0 * Jul-Jul *", "0 0 * * sat-7",
    ],
)  # fmt: skip
def test_prefect_fires_when_cron_would(cron):
    start = datetime(2027, 1, 1, 0, 0, 30, tzinfo=UTC)
    theirs = CronSchedule(cron=plain_cron(cron))._get_dates_generator(n=30, start=start)
    assert list(theirs) == list(islice(CronSim(cron, start), 30))


def test_nicknames():
    assert plain_cron("@daily") == "0 0 * * *"


@pytest.mark.parametrize(
    "cron", ["30 2 * * * *", "0 9 * * 5L", "0 0 LW * *", "0 0 */2 * 1", "0 0 * * 1,5#2", "@reboot"]
)
def test_what_prefect_reads_otherwise_is_refused(cron):
    with pytest.raises(ValueError, match="is not a cron expression"):
        plain_cron(cron)
