"""The parts of a page that are finished HTML, for each period. Those that are alike are shared."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from eigenindex.messages.language import Language
from eigenindex.report.blocks import Chart, Table, shortened, visible
from eigenindex.report.page import opening
from eigenindex.report.page.excerpts import Entities
from eigenindex.report.published import Published
from eigenindex.report.sections import audit, exceptions, groups, model, monitoring, notices, trust
from eigenindex.report.sections.methods import methods

Sheet = dict[str, list[int]]  # for each place in the page, the numbers of its parts


def sections(
    run: Published, entities: Entities, say: Language
) -> list[tuple[str, str, Iterator[Table | Chart | str]]]:
    """The sections between the ranking and the methods: anchor, title and blocks."""
    return [
        ("movement", say("movers.title"), exceptions.movement(run, entities, say)),
        ("groups", say("groups.title"), groups.groups(run, say)),
        ("monitoring", say("monitoring.title"), monitoring.monitoring(run, say)),
        ("obstacles", say("hindrance.title"), exceptions.obstacles(run, entities, say)),
        ("trust", say("trust.title"), trust.trust(run, entities, say)),
        ("weights", say("model.weights"), model.weights(run, say)),
        ("audit", say("audit.title"), audit.audit(run, say)),
        ("components", say("model.components"), model.components(run, entities, say)),
        ("correlations", say("model.correlations"), model.correlations(run, say)),
        ("exceptions", say("unusual.title"), exceptions.exceptions(run, entities, say)),
    ]


class Sheets:
    """The distinct `parts` of some periods, their `size` in bytes, and the sections' `titles`."""

    def __init__(self, say: Language) -> None:
        self._say, self._numbers = say, dict[tuple[str, str], int]()
        self.macros: Any = templates().get_template("blocks.html").make_module({"say": say})
        self.parts: list[Markup] = []
        self.titles: dict[str, str] = {}
        self.size = 0

    def add(self, run: Published, entities: Entities) -> Sheet:
        """Lay out the period that a run shows."""
        say, macros = self._say, self.macros
        front = (
            make(run, entities, say) for make in (opening.answer, opening.figures, opening.ends)
        )
        found = {"answer": [macros.opening(*front, notices.scoped_cautions(run, entities, say))]}
        if entities.count >= 100 and entities.edges:
            found["spread"] = [macros.piece(opening.spread(entities, say), "")]
        for anchor, title, blocks in sections(run, entities, say):
            self.titles[anchor] = title
            found[anchor] = [macros.piece(block, title) for block in blocks]
        found["methods"] = [macros.methods(methods(run, say), notices.scoped_notes(run, say))]
        return {slot: [self._number(slot, part) for part in own] for slot, own in found.items()}

    def _number(self, slot: str, part: Markup) -> int:
        if (slot, part) not in self._numbers:
            self._numbers[slot, part] = len(self.parts)
            self.parts.append(part)
            self.size += len(part.encode())
        return self._numbers[slot, part]


@cache
def templates() -> Environment:
    """Whatever is not marked as finished HTML is escaped, with control characters spelled out."""
    environment = Environment(
        loader=FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=StrictUndefined,
        finalize=lambda value: value if isinstance(value, Markup) else visible(value),
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"prose": _prose, "plain": _plain}
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    return environment


def _prose(text: str) -> Markup:
    """A sentence, with what stands between backticks set as code."""
    pieces = visible(text).split("`")
    if len(pieces) % 2 == 0:
        pieces = [visible(text)]
    code = Markup("<code>{}</code>")
    return Markup().join(code.format(p) if n % 2 else p for n, p in enumerate(pieces))


def _plain(value: Any) -> Any:
    """A chart, or a piece of one, as JSON can hold it."""
    if isinstance(value, Chart):
        return {name: _plain(own) for name, own in vars(value).items() if name != "note"}
    if isinstance(value, str):
        return shortened(value, 100)
    if isinstance(value, float):
        return float(f"{value:.7g}") if abs(value) < float("inf") else None
    return value if value is None or isinstance(value, int) else [_plain(one) for one in value]
