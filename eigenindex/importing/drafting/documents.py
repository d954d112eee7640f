"""A draft as the text of a definition and of a prefect.yaml."""

import os
import re
import textwrap
from pathlib import Path
from typing import Any

import numpy as np
import yaml

from eigenindex.importing.drafting.draft import Draft
from eigenindex.messages import Message, msg
from eigenindex.messages.language import Language
from eigenindex.pca_ops.statistics.missing_codes import written

_WIDTH = 96
_QUOTED_OR_COMMA = re.compile(r"""('[^']*'|"[^"]*")|,(?= ')""")


def definition_text(
    name: str, database: Path, folder: Path, draft: Draft, schema: str, language: Language
) -> str:
    """A commented definition, to be saved in `folder`."""
    # Relative for a file in or beside the project, so that they can move together.
    file, folder = database.resolve(), folder.resolve()
    path = Path(os.path.relpath(file, folder)) if file.is_relative_to(folder.parent) else file
    entity = ", ".join(map(_scalar, draft.entity))
    period = draft.period and _scalar(draft.period)
    codes = ", ".join(map(written, draft.missing_codes))
    outline = draft.outline
    lines = [
        f"# yaml-language-server: $schema={schema}",
        f"name: {_scalar(name)}",
        *([f"title: {_scalar(outline.title)}"] if outline and outline.title else []),
        "",
        "source:",
        f"  database: {_scalar(path.as_posix())}",
        *_comments(draft.source_notes, language, "  "),
        *_source(draft),
        "",
        *_comments(draft.key_notes, language),
        f"entity: {entity if len(draft.entity) == 1 else f'[{entity}]'}",
        *([f"label: {_scalar(draft.label)}"] if draft.label else []),
        *([_noted(f"period: {period}", msg("comment.period"), language)] if period else []),
        "",
        *_comments([msg("comment.directions")], language),
        "indicators:",
        *(f"  {_scalar(one)}: {_indicator(draft, one)}" for one in draft.indicators),
        *_comments([msg("comment.left_out")] if draft.left_out else [], language, "  "),
        *(
            _noted(f"  # {_scalar(one)}: unset", why, language)
            for one, why in draft.left_out.items()
        ),
        "",
        *_structure(draft),
        *_comments(draft.gap_notes, language),
        *([f"missing_codes: [{codes}]"] if codes else []),
        *([f"max_excluded: {draft.max_excluded:g}"] if draft.max_excluded else []),
        *(_noted(f"# {key:<23}", why, language) for key, why in _offers(draft).items()),
        '# schedule: {cron: "30 2 * * *", timezone: UTC}',
    ]
    return "\n".join(lines) + "\n"


def _structure(draft: Draft) -> list[str]:
    """The pillars and the method of an indicator sheet."""
    if not (outline := draft.outline):
        return []
    lines = ["pillars:", *_pillars(outline.pillars, "  ")] if outline.pillars else []
    if outline.pillar_weights:
        lines.append(f"pillar_weights: {_mapping(outline.pillar_weights)}")
    lines += ["method: given_weights"] if outline.weighted else []
    return [*lines, ""] if lines else []


def _pillars(tree: dict[str, Any], indent: str) -> list[str]:
    lines = []
    for name, below in tree.items():
        if isinstance(below, dict):
            lines += [f"{indent}{_scalar(name)}:", *_pillars(below, indent + "  ")]
        else:
            lines.append(f"{indent}{_scalar(name)}: [{', '.join(map(_scalar, below))}]")
    return lines


def _offers(draft: Draft) -> dict[str, Message]:
    """Settings to switch on, each with a remark."""

    def others(*names: str) -> Message:
        return msg("comment.or", names=", ".join(names))

    outline, over_time = draft.outline, ["carry_forward", "interpolate"] if draft.period else []
    offers = {"missing: exclude": others("mean", "median", "pca", *over_time)}
    if outline:
        groups = outline.groups or ["region"]
        offers = {
            "missing: mean": others("median", "pca", *over_time),
            f"fill_by: {_scalar(groups[0])}": others(*groups[1:])
            if groups[1:]
            else msg("comment.fill_by"),
            "winsorize: auto": msg("comment.winsorize"),
            "normalize: minmax": others("zscore", "goalposts", "percent_rank", "normal_score"),
        }
    if not (outline and outline.weighted):
        offers["method: first_component"] = others("variance_weighted", "squared_loadings")
        offers["components: 0.85"] = msg("comment.components")
    offers["score_scale: raw"] = msg("comment.score_scale")
    return offers | ({"fit: pooled": others("per_period")} if draft.period else {})


def prefect_text(name: str, definition: Path, language: Language) -> str:
    """A Prefect project with one deployment."""
    return f"""\
# {language.word(msg("comment.worker"))}
#   prefect work-pool create local --type process
#   prefect --no-prompt deploy --all
#   prefect worker start --pool local
name: {_scalar(name)}

# {language.word(msg("comment.schedules"))}
build:
  - eigenindex.flows.steps.check_schedules: {{}}

# {language.word(msg("comment.folder"))}
pull:
  - prefect.deployments.steps.set_working_directory:
      directory: {_scalar(str(definition.parent.resolve()))}

deployments:
{deployment_text(name, definition, language)}
"""


def deployment_text(name: str, definition: Path, language: Language) -> str:
    """The entry under `deployments` for a definition that lies beside prefect.yaml."""
    return f"""\
  - name: {_scalar(name)}
    entrypoint: eigenindex.flows.index:run_index
    parameters:
      definition: {_scalar(definition.name)}
    work_pool:
      name: local
    concurrency_limit: 1
    enforce_parameter_schema: false   # {language.word(msg("comment.parameters"))}
    # schedules: [{{cron: "30 2 * * *", timezone: Asia/Shanghai}}]"""


def _source(draft: Draft) -> list[str]:
    lines = [f"  table: {_scalar(draft.profile.name)}"]
    if query := draft.query.lines(draft.profile.sql):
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
    keys: dict[str, Any] = dict(draft.details.get(name, {}))
    codes = [*draft.missing_codes, *draft.column_codes.get(name, [])]
    if name in draft.column_codes:
        keys["missing_codes"] = [int(code) if code.is_integer() else code for code in codes]
    if name in draft.real and codes:
        keys |= {
            "min" if one.code < one.low else "max": float(written(one.code))
            for one in draft.real[name]
        }
    elif name in draft.real:
        keys["missing_codes"] = []
    direction = draft.indicators[name]
    return _mapping({"direction": direction} | keys) if keys else direction


def _mapping(keys: dict[str, Any]) -> str:
    def value(one: object) -> str:
        if isinstance(one, float):
            return np.format_float_positional(one, trim="-")
        return _scalar(one) if isinstance(one, str) else str(one)

    return f"{{{', '.join(f'{_scalar(key)}: {value(one)}' for key, one in keys.items())}}}"


def _worded(note: Message, language: Language) -> str:
    return "".join(c if c.isprintable() else " " for c in language.word(note))


def _noted(line: str, note: Message, language: Language) -> str:
    return f"{line}  # {_worded(note, language)}"


def _comments(notes: list[Message], language: Language, indent: str = "") -> list[str]:
    texts = (_worded(note, language) for note in notes)
    return [f"{indent}# {line}" for text in texts for line in textwrap.wrap(text, _WIDTH)]


def _scalar(text: str) -> str:
    """Text on one line, quoted where YAML would read it as anything else."""
    style = None if text.isprintable() else '"'
    dumped = yaml.safe_dump(
        [text], allow_unicode=True, default_flow_style=True, default_style=style, width=2**30
    )
    return dumped.strip()[1:-1]
