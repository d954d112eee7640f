"""A step for prefect.yaml, which `prefect deploy` carries out before it makes a deployment."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from eigenindex.errors import InputError
from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.messages.message import quoted
from eigenindex.schemas.definition.cron import for_prefect, plain_cron

_ENTRYPOINT = "eigenindex.flows."


def check_schedules(file: str = "prefect.yaml") -> dict[str, str]:
    """Refuse an index's cron expression if Prefect would skip some of its days."""
    project = yaml.safe_load(Path(file).read_text(encoding="utf-8"))
    problems = []
    for deployment in project.get("deployments") or []:
        if not str(deployment.get("entrypoint")).startswith(_ENTRYPOINT):
            continue
        for cron in _cron_expressions(deployment):
            try:
                plain = plain_cron(cron)
            except ValueError:
                continue  # It is in Prefect's own dialect, or Prefect refuses it too.
            instead = for_prefect(plain)
            if instead != [plain]:
                problems.append(msg("flow.skipped_days", cron=cron, instead=quoted(instead)))
    if problems:
        raise InputError(*map(Language.usual().word, problems))
    return {}


def _cron_expressions(deployment: dict[str, Any]) -> Iterator[str]:
    for schedule in [*(deployment.get("schedules") or []), deployment.get("schedule")]:
        if isinstance(schedule, dict) and schedule.get("cron"):
            yield str(schedule["cron"])
