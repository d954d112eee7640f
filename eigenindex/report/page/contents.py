"""Choosing what a page holds of each period, so that it stays under 10 MB.

The shown period comes first and the others by their distance from it: every ranking, then the
profiles, then the remaining sections, and last the moves between periods that are far apart.
"""

import json
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations

from jinja2.utils import htmlsafe_json_dumps
from markupsafe import Markup

from eigenindex.messages.language import Language
from eigenindex.model.fitted import WHOLE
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
_CELL_BYTES = 28
_SHEET_BYTES, _MOVE_BYTES = 1_500_000, 2_000_000
# These bound the time: the rows of all rankings, and those that the sheets' queries pass over.
_RANKED_ROWS, _SHEET_ROWS, _MOST_MOVES = 20_000_000, 4_000_000, 1_000


def as_json(value: object) -> Markup:
    """JSON that is safe in a script element, and between single quotes."""
    return htmlsafe_json_dumps(
        value, json.dumps, ensure_ascii=False, allow_nan=False, separators=(",", ":")
    )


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

        profiles, others = self._read_profiles(periods), list(periods)[1:]
        moves: dict[str, Data] = {}

        def add_moves(pairs: list[tuple[str, str]], spare: float) -> None:
            for since, period in pairs[:_MOST_MOVES]:
                key = f"{place[since]}>{place[period]}"
                if key not in moves and (move := profiles.move(since, period)):
                    if not self._take(move, spare):
                        return
                    moves[key] = move

        def far(pair: tuple[str, str]) -> tuple[bool, int, int]:
            gap, off = place[pair[1]] - place[pair[0]], abs(place[pair[1]] - place[shown])
            return gap > 1 and shown not in pair, off, gap

        near = sorted(list(every)[:200], key=place.__getitem__)
        pairs = sorted((two for two in combinations(near, 2) if two[1] in periods), key=far)
        add_moves(pairs[: 1 if run.periods else None], 0)
        spare = min(_SHEET_BYTES, self.sheets.size * len(others))
        for period in others[1:]:
            if not self._take(profile := profiles.read(period), spare):
                break
            periods[period]["profile"] = profile
        self._add_sheets(periods)
        add_moves(pairs if run.periods else [], max(self._left - _MOVE_BYTES, 0))

        self.data = profiles.legend(say) | {
            "periods": [every[label] for label in order],
            "shown": place[shown],
            "moves": moves,
            "ordered": run.ordered,
            "oneModel": bool(run.periods) and not run.per_period,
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

    def _read_profiles(self, periods: dict[str, Data]) -> Profiles:
        """Profiles with as many lines as the shown period and its neighbour have room for."""
        first = list(periods)[:2]
        rows = sum(len(periods[one]["id"]) for one in first)
        most = min(max(self._left // (rows * _CELL_BYTES), 1), MOST_LINES)
        while True:
            profiles = Profiles(self._rankings, most)
            found = {one: profiles.read(one) for one in first}
            # The move between the two takes up to a fifth as much again.
            if self._take(found, self._left / 6):
                for one in first:
                    periods[one]["profile"] = found[one]
                return profiles
            if not most:
                return profiles
            most = most * 3 // 4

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
