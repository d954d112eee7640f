"""A step for prefect.yaml, which `prefect deploy` carries out before it makes any deployment.

For some lists of days, such as ``*/5``, Prefect skips a day after a short month. `serve` rewrites
such an expression itself. In a prefect.yaml the user has to, and this step says how.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import yaml

from eigenindex.errors import InputError
from eigenindex.messages import msg
from eigenindex.messages.language import Language
from eigenindex.messages.message import quoted
from eigenindex.schemas.definition.cron import for_prefect, plain_cron


def check_schedules(file: str = "prefect.yaml") -> dict[str, str]:
    """Stop the deployment if Prefect would skip some days of a cron expression in the file.

    Every deployment is checked, whatever its entrypoint, since any flow may call an index's.

    Returns:
        The step's outputs, of which there are none.

    Raises:
        SystemExit: With the expressions to use instead. Prefect would bury the message of any other
            exception in the middle of a traceback.
    """
    project = yaml.safe_load(Path(file).read_text(encoding="utf-8"))
    problems = []
    for cron in dict.fromkeys(_cron_expressions(project)):
        try:
            plain = plain_cron(cron)
        except ValueError:
            continue  # It is in Prefect's own dialect, or Prefect refuses it too.
        replacements = for_prefect(plain)
        if replacements != [plain]:
            problems.append(msg("flow.skipped_days", cron=cron, instead=quoted(replacements)))
    if problems:
        raise SystemExit(InputError(*problems).worded(Language.usual().word))
    return {}


def _cron_expressions(project: dict[str, Any]) -> Iterator[str]:
    """Yield every deployment's cron expressions, from `schedules` or the older key `schedule`."""
    for deployment in project.get("deployments") or []:
        schedules = deployment.get("schedules") or []
        for schedule in [*schedules, deployment.get("schedule")]:
            if isinstance(schedule, dict) and schedule.get("cron"):
                yield str(schedule["cron"])
