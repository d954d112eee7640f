"""The step of a prefect.yaml that checks schedules. test_prefect_yaml.py deploys with it."""

import pytest
import yaml

from eigenindex.flows.steps import check_schedules


def prefect_yaml(folder, **deployment):
    file = folder / "prefect.yaml"
    file.write_text(yaml.safe_dump({"deployments": [deployment]}))
    return str(file)


@pytest.mark.parametrize("entrypoint", ["eigenindex.flows.index:run_index", "mine.py:nightly"])
def test_a_cron_whose_days_are_skipped_is_refused_for_any_flow(tmp_path, entrypoint):
    for keys in ({"schedules": [{"cron": "0 3 */5 * *"}]}, {"schedule": {"cron": "0 3 */5 * *"}}):
        with pytest.raises(SystemExit, match="Prefect would skip some days"):
            check_schedules(prefect_yaml(tmp_path, entrypoint=entrypoint, **keys))


def test_other_schedules_pass(tmp_path):
    schedules = [{"cron": "0 6 * * 1"}, {"interval": 60}, {"cron": "0 0 LW * *"}]
    assert check_schedules(prefect_yaml(tmp_path, schedules=schedules)) == {}
