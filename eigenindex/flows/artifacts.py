"""What a flow run leaves to read in the Prefect UI."""

import base64
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator

from prefect import get_run_logger
from prefect.artifacts import Artifact, ImageArtifact, MarkdownArtifact, TableArtifact

from eigenindex.errors import EigenindexError, HeldError
from eigenindex.flows.names import artifact_key
from eigenindex.flows.wording import Wording
from eigenindex.messages import joined, msg
from eigenindex.report.summary import TOP_ROWS, Summary, SummaryTable

_MOST_ITEMS = 50
_HEADINGS = {"warning": msg("ui.warnings"), "info": msg("ui.notes"), "skipped": msg("ui.skipped")}


def leave(artifacts: Iterable[Artifact]) -> None:
    """Store artifacts. The run's outcome is settled, so a failure here must not change it."""
    try:
        for artifact in artifacts:
            artifact.create()
    except Exception:
        get_run_logger().warning(msg("ui.artifacts_lost"), exc_info=True)


def summary_artifacts(summary: Summary, word: Wording, tried: str = "") -> Iterator[Artifact]:
    """The headline and notices, then each table and chart. `tried` says what a preview is of."""

    def key(part: str) -> str:
        # The latest artifact under a plain key is always that of the published ranking.
        return artifact_key(summary.name, f"preview-{part}" if tried else part)

    def text(*sentences: str) -> str:
        return as_text(word(joined(*sentences)))

    def about(title: str, *more: str) -> str:
        return "\n\n".join(filter(None, [text(title), text(tried), *more]))

    lines = [f"**{text(tried, summary.headline)}**"]
    for level, heading in _HEADINGS.items():
        if messages := [message for kind, message in summary.notices if kind == level]:
            lines += [f"#### {text(heading)}", _bullets(messages, word)]
    rest = [text(msg("ui.not_stored"))]
    if not tried:
        rest = [
            text(msg("ui.connect", path=summary.results)),
            textwrap.indent(summary.query, " " * 4),
        ]
        lines += [f"#### {text(msg('ui.more'))}", *rest]
    yield MarkdownArtifact(
        key=key("summary"), description=text(tried, summary.headline), markdown="\n\n".join(lines)
    )
    for part, table in summary.tables.items():
        cut = part == "ranking" and len(table.rows) >= TOP_ROWS
        more = [text(msg("ui.top_only", rows=len(table.rows))), *rest] if cut else []
        described, rows = about(table.title, *more), _records(table, word)
        yield TableArtifact(key=key(part.replace("_", "-")), description=described, table=rows)
    seen: Counter[str] = Counter()
    # The English titles give the keys, which are then the same in every language.
    charts = summary.charts if word.language.code == "en" else summary.charts_in(word.language)
    for english, (title, svg) in zip(summary.charts, charts.items(), strict=True):
        part = "-".join([*re.findall("[a-z0-9]+", english.lower())[:1], "chart"])
        seen[part] += 1
        part = part if seen[part] == 1 else f"{part}-{seen[part]}"
        address = f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}"
        yield ImageArtifact(key=key(part), description=about(title), image_url=address)


def fault_artifact(index: str, error: EigenindexError, word: Wording, is_preview: bool) -> Artifact:
    """Why a run was held or failed, and the way out."""
    part, title, advice = "problems", msg("ui.failed", name=index), ""
    if isinstance(error, HeldError):
        part, title, advice = "held", msg("ui.held", name=index), word(msg("ui.mend_or_accept"))
    elif is_preview:
        part, title = "preview-problems", msg("ui.preview_failed", name=index)
    described = as_text(word(title))
    lead = f"**{described}** {as_text(word(msg('ui.as_it_was')))}"
    text = "\n\n".join([lead, _bullets(list(error.problems), word), as_text(advice)])
    return MarkdownArtifact(key=artifact_key(index, part), description=described, markdown=text)


def as_text(text: str) -> str:
    """Markdown that shows `text` as it is, on one line. Prefect's UI escapes nothing itself."""
    line = "".join(c if c.isprintable() else " " for c in text).strip()
    escaped = re.sub(r"[\\`*_\[\]<>&|~#$!@]|^[-+=]|:(?=//)|(?<=www)\.", r"\\\g<0>", line)
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped)


def _bullets(items: list[str], word: Wording) -> str:
    more = [msg("ui.and_more", count=len(items) - _MOST_ITEMS)] if items[_MOST_ITEMS:] else []
    return "\n".join(f"- {as_text(word(item))}" for item in [*items[:_MOST_ITEMS], *more])


def _records(table: SummaryTable, word: Wording) -> list[dict[str, object]]:
    headers: list[str] = []
    for header in map(word.language.word, table.headers):
        # JavaScript would move a column named like a number, such as 2020, to the front.
        while header.isdecimal() or header in headers:
            header += " "
        headers.append(header)
    return [
        {h: _cell(one, word) for h, one in zip(headers, row, strict=True)} for row in table.rows
    ]


def _cell(value: object, word: Wording) -> object:
    if isinstance(value, int | None):
        return value
    if not isinstance(value, float):
        return str(word.language.word(value) if isinstance(value, str) else value)
    if not math.isfinite(value):
        return str(value)  # JSON has no such number
    return float(f"{value:.3e}") if abs(value) < 1e-3 else round(value, 4)
