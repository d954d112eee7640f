"""Choosing what a page holds of each period, so that it stays under 10 MB.

The shown period comes first and the others by their distance from it: every ranking, then the
profiles, then the remaining sections, and last the moves between periods that are far apart.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, permutations

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from eigenindex.messages.language import Language
from eigenindex.model.index import WHOLE
from eigenindex.report.blocks import Table
from eigenindex.report.page.excerpts import Entities
from eigenindex.report.page.profiles import Profiles
from eigenindex.report.page.rankings import Data, Rankings
from eigenindex.report.page.sheets import Sheets
from eigenindex.report.published import Published, Views

MOST_BYTES = 9_400_000  # beside the scripts, the styles and the top of the ranking
MOST_LINES = 200  # indicators in a profile
MOST_SHEETS = 24  # periods with all their sections
_FIRST_ROWS = 50  # in the HTML itself, for viewers that run no scripts
_CELL_BYTES = 22
_MOVE_SHARE = 0.3  # of the room for profiles, kept for the move to the shown period
_SHEET_BYTES, _MOVE_BYTES = 1_500_000, 2_000_000
# These bound the time: the rows of all rankings, and those that the sheets' queries pass over.
_RANKED_ROWS, _SHEET_ROWS, _MOST_MOVES = 20_000_000, 4_000_000, 1_000


def as_json(value: object) -> Markup:
    """JSON that is safe in a script element, and between single quotes."""
    return htmlsafe_json_dumps(
        value, json.dumps, ensure_ascii=False, allow_nan=False, separators=(",", ":")
    )


def _pairs(nearest: list[str], place: dict[str, int], ordered: bool) -> list[tuple[str, str]]:
    """The moves to hold. First come those between neighbours, and those with the shown period."""
    shown, some = nearest[0], sorted(nearest[:200], key=place.__getitem__)

    def far(pair: tuple[str, str]) -> tuple[bool, int, int]:
        since, until = place[pair[0]], place[pair[1]]
        gap = abs(until - since)
        return gap > 1 and shown not in pair, abs(until - place[shown]), gap

    return sorted((combinations if ordered else permutations)(some, 2), key=far)[:_MOST_MOVES]


class Contents:
    """`data` for the script, `top` for viewers without one, and the `sheets` of each period."""

    def __init__(self, views: Views, run: Published, say: Language) -> None:
        self._views, self._run, self._say = views, run, say
        self._shown, entities = run.period or WHOLE, Entities(views, run)
        self.sheets = Sheets(say)
        self.sheet = self.sheets.add(run, entities)
        self._left = MOST_BYTES - self.sheets.size
        self.data = Data()
        self.top: Table | None = None
        if entities.count:
            self._rankings = Rankings(views.folder(), run, entities)
            self._fill()

    def _take(self, piece: object, spare: float = 0) -> bool:
        """Count a piece of data, if so many bytes are left after it."""
        size = len(as_json(piece).encode())
        if fits := size <= self._left - spare:
            self._left -= size
        return fits

    def _fill(self) -> None:
        run, say, rankings, shown = self._run, self._say, self._rankings, self._shown
        periods = dict(self._read_rankings())
        periods[shown]["sheet"], self.top = self.sheet, rankings.top(shown, _FIRST_ROWS, say)
        earlier = {} if run.periods else rankings.earlier_runs(say)
        self._take(earlier, -MOST_BYTES)
        every = earlier | periods
        order = [one for one in run.periods if one in periods] or list(every)
        place = {label: n for n, label in enumerate(order)}
        spare = _MOVE_SHARE * self._left if len(every) > 1 else 0
        profiles = self._shown_profiles(periods[shown], spare)
        others, moves = list(periods)[1:], dict[str, Data]()

        def add_profiles(labels: list[str], spare: float) -> None:
            for period in labels:
                if not self._take(profile := profiles.read(period), spare):
                    return
                periods[period]["profile"] = profile

        def add_moves(pairs: list[tuple[str, str]], spare: float) -> None:
            for since, period in pairs:
                key = f"{place[since]}>{place[period]}"
                held = "profile" in every[since] and "profile" in every[period]
                if key not in moves and (move := profiles.move(since, period, held)):
                    if not self._take(move, spare):
                        return
                    moves[key] = move

        pairs = _pairs(list(periods), place, run.ordered)
        add_profiles(others[:1], spare if not run.one_model or not profiles.linear else 0)
        add_moves(pairs[:1] or [(step, shown) for step in earlier], 0)
        add_profiles(others[1:], min(_SHEET_BYTES, self.sheets.size * len(others)))
        self._add_sheets(periods)
        add_moves(pairs, max(self._left - _MOVE_BYTES, 0))

        self.data = profiles.legend(say) | {
            "periods": [every[label] for label in order],
            "shown": place[shown],
            "moves": moves,
            "ordered": run.ordered,
            "times": run.places_in_time(order),
            "oneModel": run.one_model,
            "highIsBad": run.high_is_bad,
            "inputs": rankings.folder.has("inputs"),
            "additive": profiles.additive,
            "ofLogarithm": profiles.of_logarithm,
            "labelled": bool(run.setting("label")),
            "places": rankings.places,
            "heads": [title for title, _ in self.top.columns[1 : -len(rankings.columns(say))]],
            "columns": [(name, *column) for name, column in rankings.columns(say).items()],
        }

    def _read_rankings(self) -> Iterator[tuple[str, Data]]:
        labels = self._run.periods or [WHOLE]
        at = labels.index(self._shown)
        for n in sorted(range(len(labels)), key=lambda n: abs(n - at)):
            data = self._rankings.read(labels[n], self._say)
            if not self._take(data, -MOST_BYTES if n == at else MOST_BYTES / 2):
                return
            yield labels[n], data
            if sum(self._rankings.counts.values()) > _RANKED_ROWS:
                return

    def _shown_profiles(self, shown: Data, spare: float) -> Profiles:
        """Profiles with as many lines as the shown period has room for."""
        most = min(max(self._left // (len(shown["id"]) * _CELL_BYTES), 1), MOST_LINES)
        while True:
            profiles = Profiles(self._rankings, most)
            if self._take(found := profiles.read(self._shown), spare):
                shown["profile"] = found
            if "profile" in shown or not most:
                return profiles
            most = min(most, len(self._run.settings.indicators)) * 4 // 5

    def _add_sheets(self, periods: dict[str, Data]) -> None:
        run, views = self._run, self._views
        others = list(periods)[1 : min(MOST_SHEETS, _SHEET_ROWS // run.stored.rows_ranked)]
        whole = None
        if others and len(run.periods) <= 2 * MOST_SHEETS:
            whole = views.published(run.period, every_period=True)
        before, first = self.sheets.size, self.sheets.size
        for period in others:
            if self.sheets.size - before + first > min(self._left, _SHEET_BYTES + first):
                break
            own = replace(whole, period=period) if whole else views.published(period)
            periods[period]["sheet"] = self.sheets.add(own, Entities(views, own))
        self._left -= self.sheets.size - before
