"""A finished draft as the text of a definition.

Each choice stands beside a comment that gives its reason. The columns that were left out, and the
settings that are most often wanted next, are there as comments too, ready to be switched on.
"""

import os
import re
from pathlib import Path

from eigenindex.importing.drafting.documents.yaml_text import (
    WIDTH,
    comment_lines,
    flow_list,
    flow_mapping,
    scalar,
    with_comment,
)
from eigenindex.importing.drafting.draft import Draft
from eigenindex.importing.drafting.sheet.outline import IndexOutline, PillarTree
from eigenindex.messages import Message, msg
from eigenindex.pca_ops.statistics.missing_codes import code_as_typed

# This matches quoted SQL whole, so that only a comma outside quotes is matched alone.
_QUOTED_OR_COMMA = re.compile(r"""('[^']*'|"[^"]*")|,(?= ')""")


def definition_text(draft: Draft, *, name: str, database: Path, folder: Path, schema: str) -> str:
    """Write a commented definition, in the draft's language.

    Args:
        draft: A finished draft.
        name: The index's name.
        database: The DuckDB file that has the table.
        folder: Where the definition will be saved.
        schema: The file of the JSON Schema that editors are pointed to.
    """
    heading = [f"# yaml-language-server: $schema={schema}", f"name: {scalar(name)}"]
    if draft.outline and draft.outline.title:
        heading.append(f"title: {scalar(draft.outline.title)}")
    sections = [
        heading,
        _source_section(draft, _path_from(folder, database)),
        _keys_section(draft),
        _indicators_section(draft),
        _structure_section(draft.outline),
        _settings_section(draft),
    ]
    return "\n\n".join("\n".join(lines) for lines in sections if lines) + "\n"


def _path_from(folder: Path, database: Path) -> Path:
    """A relative path for a file in or beside the project, so that the two can move together."""
    database = database.resolve()
    folder = folder.resolve()
    if database.is_relative_to(folder.parent):
        return Path(os.path.relpath(database, folder))
    return database


def _source_section(draft: Draft, database: Path) -> list[str]:
    lines = [
        "source:",
        f"  database: {scalar(database.as_posix())}",
        *comment_lines(draft.source_notes, draft.language, indent="  "),
        *_table_or_query(draft),
    ]
    if draft.long:
        columns = {"indicator": draft.long.indicator, "value": draft.long.value}
        lines.append(f"  long: {flow_mapping(columns)}")
    return lines


def _table_or_query(draft: Draft) -> list[str]:
    query = draft.query.lines(draft.profile.sql)
    if not query:
        return [f"  table: {scalar(draft.profile.name)}"]
    # A block of YAML cannot spell out control characters.
    if not all(line.isprintable() for line in query):
        return [f"  query: {scalar(' '.join(query))}"]
    return ["  query: |", *(f"    {_broken_at_names(line)}" for line in query)]


def _broken_at_names(line: str) -> str:
    """A long line of SQL with each name of its list on a line, where it is easy to take off."""
    if len(line) <= WIDTH:
        return line
    return _QUOTED_OR_COMMA.sub(lambda match: match[1] or ",\n    ", line)


def _keys_section(draft: Draft) -> list[str]:
    lines = comment_lines(draft.key_notes, draft.language)
    if len(draft.entity) == 1:
        lines.append(f"entity: {scalar(draft.entity[0])}")
    else:
        lines.append(f"entity: {flow_list(draft.entity)}")
    if draft.label:
        lines.append(f"label: {scalar(draft.label)}")
    if draft.period:
        period = f"period: {scalar(draft.period)}"
        lines.append(with_comment(period, msg("comment.period"), draft.language))
    return lines


def _indicators_section(draft: Draft) -> list[str]:
    lines = [*comment_lines([msg("comment.directions")], draft.language), "indicators:"]
    lines += [f"  {scalar(name)}: {_indicator(draft, name)}" for name in draft.indicators]
    if draft.left_out:
        lines += comment_lines([msg("comment.left_out")], draft.language, indent="  ")
    for name, reason in draft.left_out.items():
        lines.append(with_comment(f"  # {scalar(name)}: unset", reason, draft.language))
    return lines


def _indicator(draft: Draft, name: str) -> str:
    """An indicator's direction, alone or in a mapping with its further keys."""
    keys = {**draft.details.get(name, {}), **_keys_for_missing_codes(draft, name)}
    if not keys:
        return draft.indicators[name]
    return flow_mapping({"direction": draft.indicators[name], **keys})


def _keys_for_missing_codes(draft: Draft, name: str) -> dict[str, object]:
    """The keys that say which of an indicator's numbers are gaps, and which only look so."""
    keys: dict[str, object] = {}
    codes = draft.codes_of(name)
    # An empty list says that the indicator has no codes, whatever its numbers look like.
    if name in draft.column_codes or (name in draft.real_codes and not codes):
        keys["missing_codes"] = codes
    if not codes:
        return keys
    # Where the list cannot be empty, a bound that equals a number vouches for it.
    for suspect in draft.real_codes.get(name, []):
        bound = "min" if suspect.code < suspect.low else "max"
        keys[bound] = float(code_as_typed(suspect.code))
    return keys


def _structure_section(outline: IndexOutline | None) -> list[str]:
    """The pillars and the method of an indicator sheet."""
    lines: list[str] = []
    if not outline:
        return lines
    if outline.pillars:
        lines += ["pillars:", *_pillar_lines(outline.pillars, indent="  ")]
    if outline.pillar_weights:
        lines.append(f"pillar_weights: {flow_mapping(outline.pillar_weights)}")
    if outline.weighted:
        lines.append("method: given_weights")
    return lines


def _pillar_lines(tree: PillarTree, indent: str) -> list[str]:
    lines = []
    for name, members in tree.items():
        if isinstance(members, dict):
            lines += [f"{indent}{scalar(name)}:", *_pillar_lines(members, indent + "  ")]
        else:
            lines.append(f"{indent}{scalar(name)}: {flow_list(members)}")
    return lines


def _settings_section(draft: Draft) -> list[str]:
    lines = comment_lines(draft.gap_notes, draft.language)
    if draft.missing_codes:
        lines.append(f"missing_codes: [{', '.join(map(code_as_typed, draft.missing_codes))}]")
    if draft.max_excluded:
        lines.append(f"max_excluded: {draft.max_excluded:g}")
    for setting, remark in _offered_settings(draft).items():
        lines.append(with_comment(f"# {setting:<23}", remark, draft.language))
    return [*lines, '# schedule: {cron: "30 2 * * *", timezone: UTC}']


def _offered_settings(draft: Draft) -> dict[str, Message]:
    """Settings to switch on, each with a remark."""
    fills = ["median", "pca"]
    if draft.period:
        fills += ["carry_forward", "interpolate"]
    if draft.outline:
        offers = {"missing: mean": _or_else(*fills), **_offers_for_sheet(draft.outline)}
    else:
        offers = {"missing: exclude": _or_else("mean", *fills)}
    if not (draft.outline and draft.outline.weighted):
        offers["method: first_component"] = _or_else("variance_weighted", "squared_loadings")
        offers["components: 0.85"] = msg("comment.components")
    offers["score_scale: raw"] = msg("comment.score_scale")
    if draft.period:
        offers["fit: pooled"] = _or_else("per_period")
    return offers


def _offers_for_sheet(outline: IndexOutline) -> dict[str, Message]:
    """The steps that authors of composite indicators usually take before they aggregate."""
    group, *other_groups = outline.groups or ["region"]
    remark = msg("comment.fill_by")
    if other_groups:
        remark = _or_else(*other_groups)
    return {
        f"fill_by: {scalar(group)}": remark,
        "winsorize: auto": msg("comment.winsorize"),
        "normalize: minmax": _or_else("zscore", "goalposts", "percent_rank", "normal_score"),
    }


def _or_else(*values: str) -> Message:
    return msg("comment.or", names=", ".join(values))
