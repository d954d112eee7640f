"""Reading the facts of a run's notices."""

import json


def facts(project, *kinds):
    return json.loads(project.value(f"SELECT facts FROM x_notices WHERE kind IN {kinds}"))
