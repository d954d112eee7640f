"""The prefect.yaml with which a drafted index can be deployed to a Prefect worker."""

from pathlib import Path

from eigenindex.importing.drafting.documents.yaml_text import scalar
from eigenindex.messages import msg
from eigenindex.messages.language import Language


def prefect_text(name: str, definition: Path, language: Language) -> str:
    """A whole prefect.yaml, to lie beside the `definition` of the index `name`."""
    return f"""\
# {language.word(msg("comment.worker"))}
#   prefect work-pool create local --type process
#   prefect --no-prompt deploy --all
#   prefect worker start --pool local
name: {scalar(name)}

# {language.word(msg("comment.schedules"))}
build:
  - eigenindex.flows.steps.check_schedules: {{}}

# {language.word(msg("comment.folder"))}
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: {scalar(str(definition.parent.resolve()))}

deployments:
{deployment_text(name, definition, language)}
"""


def deployment_text(name: str, definition: Path, language: Language) -> str:
    """The entry under `deployments` for a definition that lies beside prefect.yaml."""
    return f"""\
  - name: {scalar(name)}
    entrypoint: eigenindex.flows.index:run_index
    parameters:
      definition: {scalar(definition.name)}
    work_pool:
      name: local
    concurrency_limit: 1
    enforce_parameter_schema: false   # {language.word(msg("comment.parameters"))}
    # schedules: [{{cron: "30 2 * * *", timezone: Asia/Shanghai}}]"""
