"""A draft as the text of a definition and of a prefect.yaml."""

import os
import re
import textwrap
from pathlib import Path

import yaml

from eigenindex.importing.drafting.draft import Draft
from eigenindex.pca_ops.codes import written

_WIDTH = 96
_QUOTED_OR_COMMA = re.compile(r"""('[^']*'|"[^"]*")|,(?= ')""")


def definition_text(name: str, database: Path, folder: Path, draft: Draft, schema: str) -> str:
    """A commented definition, to be saved in `folder`."""
    # Relative for a file in or beside the project, so that they can move together.
    file, folder = database.resolve(), folder.resolve()
    path = Path(os.path.relpath(file, folder)) if file.is_relative_to(folder.parent) else file
    entity = ", ".join(map(_scalar, draft.entity))
    period = draft.period and _scalar(draft.period)
    codes = ", ".join(map(written, draft.missing_codes))
    fills = "mean, median, pca, carry_forward" if period else "mean, median, pca"
    lines = [
        f"# yaml-language-server: $schema={schema}",
        f"name: {_scalar(name)}",
        "",
        "source:",
        f"  database: {_scalar(path.as_posix())}",
        *_comments(draft.source_notes, "  "),
        *_source(draft),
        "",
        *_comments(draft.key_notes),
        f"entity: {entity if len(draft.entity) == 1 else f'[{entity}]'}",
        *([f"period: {period}  # ranks are within each period"] if period else []),
        "",
        "# More of a `higher` indicator raises the score, and more of a `lower` one lowers it;",
        "# with `free` the data decide. A run refuses `unset`: replace it, or delete the line.",
        "indicators:",
        *(f"  {_scalar(one)}: {_indicator(draft, one)}" for one in draft.indicators),
        *(["  # Left out:"] if draft.left_out else []),
        *(f"  # {_scalar(one)}: unset  # {why}" for one, why in draft.left_out.items()),
        "",
        *_comments(draft.gap_notes),
        *([f"missing_codes: [{codes}]"] if codes else []),
        *([f"max_excluded: {draft.max_excluded:g}"] if draft.max_excluded else []),
        f"# missing: exclude         # or {fills}",
        "# method: first_component  # or variance_weighted, squared_loadings",
        "# components: 0.85         # a share of variance, a count, kaiser or parallel",
        "# score_scale: raw         # percent gives scores from 0 to 100",
        *(["# fit: pooled              # or per_period"] if period else []),
        '# schedule: {cron: "30 2 * * *", timezone: UTC}',
    ]
    return "\n".join(lines) + "\n"


def prefect_text(name: str, definition: Path) -> str:
    """A Prefect project with one deployment."""
    return f"""\
# To run this index from a Prefect worker:
#   prefect work-pool create local --type process
#   prefect --no-prompt deploy --all
#   prefect worker start --pool local
name: {_scalar(name)}

# A worker starts in a temporary folder. Change this path if the project moves.
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: {_scalar(str(definition.parent.resolve()))}

deployments:
{deployment_text(name, definition)}
"""


def deployment_text(name: str, definition: Path) -> str:
    """The entry under `deployments` for a definition that lies beside prefect.yaml."""
    return f"""\
  - name: {_scalar(name)}
    entrypoint: eigenindex.flows.index:run_index
    parameters:
      definition: {_scalar(definition.name)}
    work_pool:
      name: local
    concurrency_limit: 1
    enforce_parameter_schema: false   # the flow checks its own parameters
    # schedules: [{{cron: "30 2 * * *", timezone: Asia/Shanghai}}]"""


def _source(draft: Draft) -> list[str]:
    lines = [f"  table: {_scalar(draft.profile.name)}"]
    if draft.conditions or draft.replaced or draft.renames or draft.added:
        table = draft.profile.sql
        if draft.replaced:
            table = f"(SELECT * REPLACE ({', '.join(draft.replaced)}) FROM {table})"
        star = f"* RENAME ({', '.join(draft.renames)})" if draft.renames else "*"
        query = [f"SELECT {', '.join([*draft.added, star])} FROM {table}"]
        query += [f"{'AND' if n else 'WHERE'} {one}" for n, one in enumerate(draft.conditions)]
        if all(line.isprintable() for line in query):
            lines = ["  query: |"]
            for line in query:
                # A long list has a name to a line. Only a break outside quotes leaves SQL the same.
                broken = _QUOTED_OR_COMMA.sub(lambda found: found[1] or ",\n    ", line)
                lines.append(f"    {broken if len(line) > _WIDTH else line}")
        else:
            lines = [f"  query: {_scalar(' '.join(query))}"]
    if draft.long:
        indicator, value = map(_scalar, draft.long)
        lines.append(f"  long: {{indicator: {indicator}, value: {value}}}")
    return lines


def _indicator(draft: Draft, name: str) -> str:
    """A bound that equals a code vouches for it, where the list of codes cannot be emptied."""
    direction = draft.indicators[name]
    if name not in draft.real:
        return direction
    keys = "missing_codes: []"
    if draft.missing_codes:
        bounds = {"min" if one.code < one.low else "max": one.code for one in draft.real[name]}
        keys = ", ".join(f"{bound}: {written(code)}" for bound, code in bounds.items())
    return f"{{direction: {direction}, {keys}}}"


def _comments(notes: list[str], indent: str = "") -> list[str]:
    printable = ("".join(c if c.isprintable() else " " for c in note) for note in notes)
    return [f"{indent}# {line}" for note in printable for line in textwrap.wrap(note, _WIDTH)]


def _scalar(text: str) -> str:
    """Text on one line, quoted where YAML would read it as anything else."""
    style = None if text.isprintable() else '"'
    dumped = yaml.safe_dump(
        [text], allow_unicode=True, default_flow_style=True, default_style=style, width=2**30
    )
    return dumped.strip()[1:-1]
