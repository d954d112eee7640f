"""Choosing what a page holds of each period, so that it stays under 10 MB.

The shown period comes first, and the others by their distance from it. Room goes to every ranking,
then to the profiles, then to the other sections, and last to moves between periods far apart.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import combinations, permutations
from typing import NamedTuple

from eigenindex.messages.language import Language
from eigenindex.model.index import WHOLE
from eigenindex.report.blocks import Table
from eigenindex.report.page.html_parts import HtmlParts, PartsBySlot
from eigenindex.report.page.moves import move_causes
from eigenindex.report.page.profiles import Profiles
from eigenindex.report.page.rankings import Rankings
from eigenindex.report.page.templates import Json, as_json
from eigenindex.report.published import Published, Views
from eigenindex.report.sections.section import Material

# Of the 10 MB, this is what the scripts, the styles and the top of the ranking leave.
MOST_BYTES = 9_400_000
MOST_LINES = 200  # indicators in a profile
MOST_SHEETS = 24  # periods with all their sections
_FIRST_ROWS = 50  # of the ranking in the HTML itself, for viewers that run no scripts
_BYTES_PER_PROFILE_CELL = 22  # a first guess at one entity's figures for one indicator
# These were chosen so that no kind of content crowds out the others.
_SHARE_FOR_LATEST_MOVE = 0.3
_MOST_SHEET_BYTES = 1_500_000
_MOST_MOVE_BYTES = 2_000_000
# These bound the time: the rows of all rankings, and those that the sheets' queries pass over.
_MOST_RANKED_ROWS = 20_000_000
_MOST_SHEET_ROWS = 4_000_000
_MOST_MOVES = 1_000
_MOST_PERIODS_WITH_MOVES = 200


@dataclass(frozen=True, kw_only=True)
class Contents:
    """What a page holds.

    Attributes:
        html: The finished HTML of the periods that have all their sections.
        sheet: The parts of it that belong to the shown period.
        top: The first rows of the ranking, or None if the run ranks nobody.
        data: All that the script needs, but for its words.
    """

    html: HtmlParts
    sheet: PartsBySlot
    top: Table | None
    data: Json


class _Move(NamedTuple):
    """From one step to another. A step is a period or, in an index without periods, a run."""

    since: str
    until: str


class _Budget:
    """The bytes that are left for the page."""

    def __init__(self, left: int) -> None:
        self.left = left

    def spend(self, data: object) -> None:
        """Count data that the page must hold, whether or not there is room."""
        self.left -= _size(data)

    def spend_if_room(self, data: object, reserve: float) -> bool:
        """Count data if `reserve` bytes are left after it, and tell whether that is so."""
        size = _size(data)
        if size > self.left - reserve:
            return False
        self.left -= size
        return True


def _size(data: object) -> int:
    return len(as_json(data).encode())


def choose_contents(views: Views, run: Published, say: Language) -> Contents:
    """Read as much of a run as a page has room for, starting from its shown period."""
    material = Material(views, run)
    html = HtmlParts(say)
    sheet = html.add_period(material)
    if not material.entities.count:
        return Contents(html=html, sheet=sheet, top=None, data={"periods": []})
    return _Chooser(material, html, say).fill(sheet)


class _Chooser:
    """Fills a page with rankings, profiles, sheets and moves until its room is spent."""

    def __init__(self, material: Material, html: HtmlParts, say: Language) -> None:
        self._views = material.views
        self._run = material.run
        self._html = html
        self._say = say
        self._shown = self._run.period or WHOLE
        self._budget = _Budget(MOST_BYTES - html.size)
        self._rankings = Rankings(self._views.stored_tables(), self._run, material.entities)
        # Each period's data for the script. The nearest to the shown period come first.
        self._periods = self._read_rankings()
        self._earlier_runs = {}
        if not self._run.periods:
            self._earlier_runs = self._rankings.earlier_runs(say)
        self._budget.spend(self._earlier_runs)
        self._steps = self._earlier_runs | self._periods
        in_time = [period for period in self._run.periods if period in self._periods]
        self._position_of = {step: position for position, step in enumerate(in_time or self._steps)}
        self._moves: dict[str, Json] = {}

    def fill(self, shown_sheet: PartsBySlot) -> Contents:
        """Spend the room that the rankings have left, on what matters most first."""
        self._periods[self._shown]["sheet"] = shown_sheet
        for_latest_move = 0.0
        if len(self._steps) > 1:
            for_latest_move = _SHARE_FOR_LATEST_MOVE * self._budget.left
        profiles = self._add_shown_profiles(for_latest_move)
        if self._run.one_model and profiles.linear:
            for_latest_move = 0.0  # the script can tell that move from the two periods' profiles

        others = list(self._periods)[1:]
        moves = self._moves_by_interest()
        from_earlier_runs = [_Move(run, self._shown) for run in self._earlier_runs]
        self._add_profiles(profiles, others[:1], for_latest_move)
        self._add_moves(profiles, moves[:1] or from_earlier_runs, reserve=0)
        for_sheets = min(_MOST_SHEET_BYTES, self._html.size * len(others))
        self._add_profiles(profiles, others[1:], for_sheets)
        self._add_sheets()
        self._add_moves(profiles, moves, reserve=max(self._budget.left - _MOST_MOVE_BYTES, 0))

        top = self._rankings.top(self._shown, _FIRST_ROWS, self._say)
        return Contents(html=self._html, sheet=shown_sheet, top=top, data=self._data(profiles))

    def _data(self, profiles: Profiles) -> Json:
        """Give what the page's script needs to know of the whole run, such as its periods."""
        run = self._run
        rankings = self._rankings
        columns = rankings.columns(self._say)
        return {
            "periods": [self._steps[step] for step in self._position_of],
            **profiles.legend(self._say),
            "shown": self._position_of[self._shown],
            "moves": self._moves,
            "ordered": run.ordered,
            "times": run.places_in_time(list(self._position_of)),
            "oneModel": run.one_model,
            "highIsBad": run.high_is_bad,
            "inputs": rankings.tables.has("inputs"),
            "additive": profiles.additive,
            "ofLogarithm": profiles.of_logarithm,
            "labelled": bool(run.setting("label")),
            "places": rankings.places,
            "heads": [column.heading for column in rankings.naming_columns().values()],
            "columns": [(name, column.heading, column.style) for name, column in columns.items()],
        }

    def _read_rankings(self) -> dict[str, Json]:
        """The shown period's ranking, and as many others as fit into half of the page."""
        labels = self._run.periods or [WHOLE]
        shown_at = labels.index(self._shown)
        periods = {}
        for position in sorted(range(len(labels)), key=lambda position: abs(position - shown_at)):
            ranking = self._rankings.read(labels[position], self._say)
            if position == shown_at:
                self._budget.spend(ranking)
            elif not self._budget.spend_if_room(ranking, reserve=MOST_BYTES / 2):
                break
            periods[labels[position]] = ranking
            if sum(self._rankings.counts.values()) > _MOST_RANKED_ROWS:
                break
        return periods

    def _add_shown_profiles(self, reserve: float) -> Profiles:
        """Add the shown period's profiles with as many lines as fit. The others get the same."""
        shown = self._periods[self._shown]
        room_for = self._budget.left // (len(shown["id"]) * _BYTES_PER_PROFILE_CELL)
        most_lines = min(max(room_for, 1), MOST_LINES)
        while True:
            profiles = Profiles(self._rankings, most_lines)
            data = profiles.read(self._shown)
            if self._budget.spend_if_room(data, reserve):
                shown["profile"] = data
                return profiles
            if not most_lines:
                return profiles
            most_lines = min(most_lines, len(self._run.settings.indicators)) * 4 // 5

    def _add_profiles(self, profiles: Profiles, periods: Iterable[str], reserve: float) -> None:
        for period in periods:
            data = profiles.read(period)
            if not self._budget.spend_if_room(data, reserve):
                return
            self._periods[period]["profile"] = data

    def _moves_by_interest(self) -> list[_Move]:
        """The moves between periods: first those between neighbours, or with the shown period."""
        position_of = self._position_of
        nearest = list(self._periods)[:_MOST_PERIODS_WITH_MOVES]
        nearest.sort(key=lambda period: position_of[period])
        pairs: Iterable[tuple[str, str]] = permutations(nearest, 2)
        if self._run.ordered:
            pairs = combinations(nearest, 2)  # only forward in time

        def remoteness(move: _Move) -> tuple[bool, int, int]:
            length = abs(position_of[move.until] - position_of[move.since])
            from_shown = abs(position_of[move.until] - position_of[self._shown])
            return length > 1 and self._shown not in move, from_shown, length

        return sorted((_Move(*pair) for pair in pairs), key=remoteness)[:_MOST_MOVES]

    def _add_moves(self, profiles: Profiles, moves: Iterable[_Move], reserve: float) -> None:
        for move in moves:
            key = f"{self._position_of[move.since]}>{self._position_of[move.until]}"
            if key in self._moves:
                continue
            both_profiles = all("profile" in self._steps[step] for step in move)
            causes = move_causes(profiles, move.since, move.until, page_has_both=both_profiles)
            if not causes:
                continue
            if not self._budget.spend_if_room(causes, reserve):
                return
            self._moves[key] = causes

    def _add_sheets(self) -> None:
        """Add the sections of the nearest periods, each taken to be as large as the shown one's."""
        run = self._run
        most_periods = min(MOST_SHEETS, _MOST_SHEET_ROWS // run.stored.rows_ranked)
        others = list(self._periods)[1:most_periods]
        # Where much of the run is wanted, reading every period at once is the quicker way.
        every_period = None
        if others and len(run.periods) <= 2 * MOST_SHEETS:
            every_period = self._views.published(run.period, every_period=True)
        shown_size = self._html.size
        room = min(self._budget.left - shown_size, _MOST_SHEET_BYTES)
        for period in others:
            if self._html.size - shown_size > room:
                break
            if every_period:
                in_period = replace(every_period, period=period)
            else:
                in_period = self._views.published(period)
            self._periods[period]["sheet"] = self._html.add_period(Material(self._views, in_period))
        self._budget.left -= self._html.size - shown_size
