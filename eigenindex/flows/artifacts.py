"""The artifacts that a flow run leaves to read in the Prefect UI: its summary, or why it failed.

The UI escapes nothing in Markdown, and takes only some JSON in a table, so every name and figure
passes through `as_markdown` or `_cell` on its way there.
"""

import base64
import math
import re
import textwrap
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from prefect import get_run_logger
from prefect.artifacts import Artifact, ImageArtifact, MarkdownArtifact, TableArtifact

from eigenindex.errors import EigenindexError, HeldError
from eigenindex.flows.names import artifact_key
from eigenindex.flows.wording import Wording
from eigenindex.messages import joined, msg
from eigenindex.report.summary import TOP_ROWS, Summary, SummaryTable

# A list of notices or problems is cut here, so that the artifact stays a page that can be read.
_MOST_ITEMS = 50
# Four decimals would leave a smaller figure fewer than two digits, so it keeps four digits instead.
_SMALL_FIGURE = 1e-3
_HEADING_OF_LEVEL = {
    "warning": msg("ui.warnings"),
    "info": msg("ui.notes"),
    "skipped": msg("ui.skipped"),
}
_MARKDOWN_SIGN = re.compile(
    r"[\\`*_\[\]<>&|~#$!@]"  # emphasis, code, links, HTML, tables and mathematics
    r"|^[-+=]"  # a list or a rule
    r"|:(?=//)|(?<=www)\."  # what would make a link of an address
)


def store_artifacts(artifacts: Iterable[Artifact]) -> None:
    """Send artifacts to the server. The run's outcome is settled, so a failure is only logged."""
    try:
        for artifact in artifacts:
            artifact.create()
    except Exception:
        get_run_logger().warning(msg("ui.artifacts_lost"), exc_info=True)


def summary_artifacts(summary: Summary, word: Wording, tried: str = "") -> Iterator[Artifact]:
    """The artifacts of a run that went well: its headline and notices, its tables and its charts.

    For a preview, `tried` is a sentence that says what was tried. Every artifact repeats it.
    """
    artifacts = _SummaryArtifacts(summary, word, tried)
    yield artifacts.overview()
    for part, table in summary.tables.items():
        yield artifacts.table(part, table)
    yield from artifacts.charts()


@dataclass(frozen=True)
class _SummaryArtifacts:
    """Makes the artifacts of one summary."""

    summary: Summary
    word: Wording
    tried: str

    def overview(self) -> Artifact:
        """The headline, the notices by level, and how to read the results."""
        headline = self._text(self.tried, self.summary.headline)
        paragraphs = [f"**{headline}**"]
        for level, heading in _HEADING_OF_LEVEL.items():
            messages = [message for kind, message in self.summary.notices if kind == level]
            if messages:
                paragraphs += [f"#### {self._text(heading)}", _bullets(messages, self.word)]
        if not self.tried:
            paragraphs += [f"#### {self._text(msg('ui.more'))}", *self._where_the_rest_is()]
        markdown = "\n\n".join(paragraphs)
        return MarkdownArtifact(key=self._key("summary"), description=headline, markdown=markdown)

    def table(self, part: str, table: SummaryTable) -> Artifact:
        """One table. A ranking that shows only its top says so."""
        remarks = []
        if part == "ranking" and len(table.rows) >= TOP_ROWS:
            top_only = self._text(msg("ui.top_only", rows=len(table.rows)))
            remarks = [top_only, *self._where_the_rest_is()]
        return TableArtifact(
            key=self._key(part.replace("_", "-")),
            description=self._description(table.title, remarks),
            table=_records(table, self.word),
        )

    def charts(self) -> Iterator[Artifact]:
        """Each chart as an image. The first word of its English title gives its key."""
        english_charts = self.summary.charts
        charts = english_charts
        if self.word.language.code != "en":
            charts = self.summary.charts_in(self.word.language)
        times_used: Counter[str] = Counter()
        for english_title, (title, svg) in zip(english_charts, charts.items(), strict=True):
            first_word = re.findall("[a-z0-9]+", english_title.lower())[:1]
            part = "-".join([*first_word, "chart"])
            times_used[part] += 1
            if times_used[part] > 1:
                part = f"{part}-{times_used[part]}"
            yield ImageArtifact(
                key=self._key(part),
                description=self._description(title),
                image_url=f"data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}",
            )

    def _key(self, part: str) -> str:
        """A preview has keys of its own, so a plain key's latest artifact is the published one."""
        if self.tried:
            part = f"preview-{part}"
        return artifact_key(self.summary.name, part)

    def _text(self, *sentences: str) -> str:
        return as_markdown(self.word(joined(*sentences)))

    def _description(self, title: str, remarks: Sequence[str] = ()) -> str:
        paragraphs = [self._text(title), self._text(self.tried), *remarks]
        return "\n\n".join(paragraph for paragraph in paragraphs if paragraph)

    def _where_the_rest_is(self) -> list[str]:
        """Paragraphs that say how to see the whole ranking."""
        if self.tried:
            return [self._text(msg("ui.not_stored"))]
        code_block = textwrap.indent(self.summary.query, " " * 4)
        return [self._text(msg("ui.connect", path=self.summary.results)), code_block]


def fault_artifact(
    index_name: str, error: EigenindexError, word: Wording, *, is_preview: bool
) -> Artifact:
    """The artifact that says why a run was held or failed, and the way out."""
    advice = ""
    if isinstance(error, HeldError):
        part = "held"
        title = msg("ui.held", name=index_name)
        advice = word(msg("ui.mend_or_accept"))
    elif is_preview:
        part = "preview-problems"
        title = msg("ui.preview_failed", name=index_name)
    else:
        part = "problems"
        title = msg("ui.failed", name=index_name)
    description = as_markdown(word(title))
    opening = f"**{description}** {as_markdown(word(msg('ui.as_it_was')))}"
    markdown = "\n\n".join([opening, _bullets(error.problems, word), as_markdown(advice)])
    return MarkdownArtifact(
        key=artifact_key(index_name, part), description=description, markdown=markdown
    )


def as_markdown(text: str) -> str:
    r"""Markdown that shows some text as it is, on one line.

    >>> print(as_markdown("1. <b>GDP_2020</b>"))
    1\. \<b\>GDP\_2020\</b\>
    """
    unprintable = {ord(character): " " for character in text if not character.isprintable()}
    line = text.translate(unprintable).strip()
    escaped = _MARKDOWN_SIGN.sub(r"\\\g<0>", line)
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", escaped)  # a numbered list


def _bullets(messages: Sequence[str], word: Wording) -> str:
    """The first messages as a Markdown list, with a count of any others."""
    shown = list(messages[:_MOST_ITEMS])
    if len(messages) > _MOST_ITEMS:
        shown.append(msg("ui.and_more", count=len(messages) - _MOST_ITEMS))
    return "\n".join(f"- {as_markdown(word(message))}" for message in shown)


def _records(table: SummaryTable, word: Wording) -> list[dict[str, object]]:
    """A table as Prefect takes it: a dict for each row."""
    headers: list[str] = []
    for header in map(word.language.word, table.headers):
        # JavaScript would move a column named like a number, such as 2020, to the front.
        while header.isdecimal() or header in headers:
            header += " "
        headers.append(header)
    records = []
    for row in table.rows:
        cells = [_cell(value, word) for value in row]
        records.append(dict(zip(headers, cells, strict=True)))
    return records


def _cell(value: object, word: Wording) -> object:
    """A value that JSON can hold, rounded for reading."""
    if isinstance(value, int | None):
        return value
    if isinstance(value, str):
        return str(word.language.word(value))
    if not (isinstance(value, float) and math.isfinite(value)):
        return str(value)
    if abs(value) < _SMALL_FIGURE:
        return float(f"{value:.3e}")
    return round(value, 4)
