"""What a flow run leaves to read in the Prefect UI."""

import base64
import math
import re
import textwrap
from collections.abc import Iterable, Iterator

from prefect import get_run_logger
from prefect.artifacts import Artifact, ImageArtifact, MarkdownArtifact, TableArtifact

from eigenindex.errors import EigenindexError, HeldError
from eigenindex.flows.names import artifact_key
from eigenindex.report.summary import Summary, SummaryTable

_MOST_ITEMS = 50
_HEADINGS = {"warning": "Needs attention", "info": "Notes", "skipped": "Skipped"}


def leave(artifacts: Iterable[Artifact]) -> None:
    """Store artifacts. The run's outcome is settled, so a failure here must not change it."""
    try:
        for artifact in artifacts:
            artifact.create()
    except Exception:
        get_run_logger().warning("Some artifacts could not be stored.", exc_info=True)


def summary_artifacts(summary: Summary) -> Iterator[Artifact]:
    """The headline and notices, then each table and chart."""

    def key(part: str) -> str:
        # The latest artifact under a plain key is always that of the published ranking.
        return artifact_key(summary.name, f"preview-{part}" if summary.run_id is None else part)

    lines = [f"**{as_text(summary.headline)}**"]
    for level, heading in _HEADINGS.items():
        if messages := [message for kind, message in summary.notices if kind == level]:
            lines += [f"#### {heading}", _bullets(messages)]
    if summary.run_id is not None:
        lines += [
            "#### To see more",
            f"Connect read-only to {as_text(str(summary.results))} and run:",
            textwrap.indent(summary.query, "    "),
        ]
    yield MarkdownArtifact(
        key=key("summary"), description=as_text(summary.headline), markdown="\n\n".join(lines)
    )
    for part, table in summary.tables.items():
        yield TableArtifact(key=key(part), description=as_text(table.title), table=_records(table))
    for title, svg in summary.charts.items():
        part = "-".join([*re.findall("[a-z0-9]+", title.lower())[:1], "chart"])
        address = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        yield ImageArtifact(key=key(part), description=as_text(title), image_url=address)


def fault_artifact(index: str, error: EigenindexError) -> Artifact:
    """Why a run was held or failed, and the way out."""
    part, title, advice = "problems", f"'{index}' could not be ranked", ""
    if isinstance(error, HeldError):
        part, title = "held", f"'{index}' was held by a gate"
        advice = (
            "Mend the data and run again. If the change is real, start a custom run with "
            "**Accept** turned on, or use `eigenindex run --accept`."
        )
    lead = f"**{as_text(title)}.** The published ranking is as it was."
    text = "\n\n".join([lead, _bullets(list(error.problems)), advice])
    return MarkdownArtifact(
        key=artifact_key(index, part), description=as_text(title), markdown=text
    )


def as_text(text: str) -> str:
    """Markdown that shows `text` as it is, on one line. Prefect's UI escapes nothing itself."""
    line = "".join(c if c.isprintable() else " " for c in text).strip()
    escaped = re.sub(r"[\\`*_\[\]<>&|~#$!@]|^[-+=]|:(?=//)|(?<=www)\.", r"\\\g<0>", line)
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped)


def _bullets(items: list[str]) -> str:
    lines = [f"- {as_text(item)}" for item in items[:_MOST_ITEMS]]
    if more := items[_MOST_ITEMS:]:
        lines.append(f"- and {len(more):,} more")
    return "\n".join(lines)


def _records(table: SummaryTable) -> list[dict[str, object]]:
    # JavaScript would move a column named like a number, such as 2020, to the front.
    headers = [f"{header} " if header.isdecimal() else header for header in table.headers]
    return [dict(zip(headers, map(_cell, row), strict=True)) for row in table.rows]


def _cell(value: object) -> object:
    if not isinstance(value, float):
        return value
    if not math.isfinite(value):
        return str(value)  # JSON has no such number
    return float(f"{value:.3e}") if abs(value) < 1e-3 else round(value, 4)
