"""What we accept as cron means the same to Prefect."""

import random
from datetime import UTC, datetime
from itertools import combinations, islice

import pytest
from cronsim import CronSim
from prefect.server.schemas.schedules import CronSchedule

from eigenindex.schemas.definition.cron import for_prefect, plain_cron

# Shortly before February, in a common year and in a leap year.
STARTS = [datetime(year, 1, 25, 0, 0, 30, tzinfo=UTC) for year in (2027, 2028)]


def assert_fires_as_cron(cron, count=30):
    schedules = [CronSchedule(cron=part) for part in for_prefect(plain_cron(cron))]
    for start in STARTS:
        wanted = list(islice(CronSim(cron, start), count))
        each = [
            part._get_dates_generator(n=count, start=start, end=wanted[-1]) for part in schedules
        ]
        assert sorted(date for dates in each for date in dates) == wanted, cron


@pytest.mark.parametrize(
    "cron",
    [
        "30 2 * * *", "*/15 9-17 * * mon-fri", "0 0 L * *", "0 9 * * 5#2", "0 0 1,15 * 7",
        "0 5-5 * * *", "0 0 * * 1/3", "0 0 31/24 * *", "0 0 * Jul-Jul *", "0 0 * * sat-7",
        "0 0 */5 * *", "0 0 1,30 * *", "0 0 2,31 * *", "0 0 31,L * *", "0 0 29,L 2 *",
        "0 0 1,31 * 1", "0 0 31 4 SUN", "0 0 1,31 2,3 *",
    ],
)  # fmt: skip
def test_prefect_fires_when_cron_would(cron):
    assert_fires_as_cron(cron)


def test_only_a_list_that_prefect_miscounts_is_rewritten():
    for cron in ["0 0 * * *", "0 0 1,15 * *", "0 0 31 * *", "0 0 */2 * *", "0 0 1,31 3-12 *"]:
        assert for_prefect(cron) == [cron]
    assert for_prefect("0 6 1,31 * *") == ["0 6 1,31 1,3,4,5,6,7,8,9,10,11,12 *", "0 6 1 2 *"]


@pytest.mark.long
def test_every_list_of_days_around_the_end_of_a_month():
    days = ["1", "2", "3", "28", "29", "30", "31", "L"]
    for size in range(1, len(days) + 1):
        for chosen in combinations(days, size):
            assert_fires_as_cron(f"0 0 {','.join(chosen)} * *")


def random_field(generator, low, high):
    first, last = sorted(generator.choices(range(low, high + 1), k=2))
    step = generator.randint(1, high // 2)
    terms = [f"{first}", f"{first}-{last}", f"*/{step}", f"{first}-{last}/{step}", f"{last}/{step}"]
    return ",".join(generator.sample(terms, generator.randint(0, 2))) or "*"


@pytest.mark.long
def test_random_expressions():
    generator = random.Random(0)
    compared = 0
    while compared < 500:
        dates = [random_field(generator, *ends) for ends in [(1, 31), (1, 12), (0, 7)]]
        cron = " ".join(["5", generator.choice(["3", random_field(generator, 0, 23)]), *dates])
        try:
            plain_cron(cron)
        except ValueError:
            continue
        assert_fires_as_cron(cron)
        compared += 1


def test_nicknames():
    assert plain_cron("@daily") == "0 0 * * *"


@pytest.mark.parametrize(
    "cron", ["30 2 * * * *", "0 9 * * 5L", "0 0 LW * *", "0 0 */2 * 1", "0 0 * * 1,5#2", "@reboot"]
)
def test_what_prefect_reads_otherwise_is_refused(cron):
    with pytest.raises(ValueError, match="is not a cron expression"):
        plain_cron(cron)
