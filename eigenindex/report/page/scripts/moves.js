// The profile's account of why the chosen entity moved between two periods. See moves.py.
//
// A move has two *ends*, `before` and `after`. Each is a `period` with the entity's `row`, `rank`
// and `score` in it.

// The causes that the page holds for all entities, between the periods at two positions.
const storedCauses = (since, until) => data.moves[`${since}>${until}`];

// Offers the periods in which the entity is ranked, and shows the move between two of them.
// Those are given as positions in `periods`. By default they are the chosen one and the one before.
function offerMoves(since, until) {
  const ranked = [...periods.keys()].filter((position) =>
    periods[position].rowOf.has(state.chosen),
  );
  // A move needs a period to start from, and in time that must be an earlier one.
  const firstEnd = data.ordered || ranked.length < 2 ? 1 : 0;
  const ends = ranked.slice(firstEnd).filter((position) => !periods[position].past);
  byId("moved").hidden = !ends.length;
  if (!ends.length) return;
  if (!ends.includes(until)) {
    const chosenAt = periods.indexOf(state.period);
    until = ends.filter((position) => position <= chosenAt).at(-1) ?? ends[0];
  }
  const starts = ranked.filter((position) =>
    data.ordered ? position < until : position !== until,
  );
  if (!starts.includes(since)) {
    // After a rollback, a run follows another than the one just before it.
    const followed = starts.find(
      (position) => periods[position].past && storedCauses(position, until),
    );
    since = followed ?? starts.at(-1);
  }
  offerPeriods(byId("since"), starts, since);
  offerPeriods(byId("until"), ends, until);
  showMove(endIn(periods[since]), endIn(periods[until]));
}

function offerPeriods(select, positions, selected) {
  const optionFor = (position) =>
    new Option(periods[position].label, position, false, position === selected);
  select.replaceChildren(...positions.map(optionFor));
}

function endIn(period) {
  const row = period.rowOf.get(state.chosen);
  return { period, row, rank: period.rank[row], score: period.score[row] };
}

// Gives the places lost through the entity's `own` data and through `others`' data, the `model`'s
// part of the change of score, and each line's in `parts`. What the page cannot tell is undefined.
function causesOfMove(before, after) {
  const stored = storedCauses(periods.indexOf(before.period), periods.indexOf(after.period));
  const causes = {};
  if (stored?.own[after.row] != null) {
    causes.own = stored.own[after.row];
    causes.others = stored.others[after.row];
    causes.model = stored.model[after.row];
    causes.parts = stored.parts?.map((line) => line[after.row]);
  } else if (data.oneModel && before.period.whole) {
    const isAhead = (score, row) => row !== before.row && score > after.score;
    const rankIfOnlyItChanged = 1 + before.period.score.filter(isAhead).length;
    causes.own = rankIfOnlyItChanged - before.rank;
    causes.others = after.rank - rankIfOnlyItChanged;
    causes.model = 0;
  }
  const linesBefore = before.period.profile?.lines;
  const linesAfter = after.period.profile?.lines;
  if (data.oneModel && data.linear && linesBefore && linesAfter) {
    causes.parts ??= linesAfter.map(
      (line, position) => line.part[after.row] - linesBefore[position].part[before.row],
    );
  }
  return causes;
}

function showMove(before, after) {
  const causes = causesOfMove(before, after);
  const knowsCauses = causes.own !== undefined;
  const sentences = [rankSentence(before, after), scoreSentence(before, after)];
  byId("causes").replaceChildren();
  if (knowsCauses) {
    sentences.push(words.causes);
    const throughModel = after.rank - before.rank - causes.own - causes.others;
    byId("causes").append(
      causeFigure(words.own, causes.own),
      causeFigure(words.others, causes.others),
      causeFigure(words.byModel, throughModel),
    );
  }
  byId("move").textContent = sentences.join(words.space);
  const lacksSomething = !knowsCauses || (data.additive && !causes.parts);
  setNote("moved", lacksSomething && data.inputs ? words.unsplit : "");
  setTable("moved", changesTable(before, after, causes));
}

function rankSentence(before, after) {
  let pattern = words.stayed;
  if (after.rank > before.rank) pattern = words.fell;
  if (after.rank < before.rank) pattern = words.rose;
  return fill(pattern, {
    name: nameOf(state.chosen),
    before: fixed(before.rank),
    after: fixed(after.rank),
    since: before.period.when,
    until: after.period.when,
  });
}

function scoreSentence(before, after) {
  const scores = {
    before: fixed(before.score, data.places),
    after: fixed(after.score, data.places),
  };
  return fill(words.scoreMoved, scores);
}

// Shows a cause with the places that it gained, marked if that is a change for the worse.
function causeFigure(name, placesLost) {
  const isWorse = data.highIsBad ? placesLost < 0 : placesLost > 0;
  const figure = make("dd", { className: isWorse ? "down" : "" }, signed(-placesLost));
  return make("div", {}, make("dt", {}, name), figure);
}

// Each line's values at both ends, and its part of the change of score, the largest first.
// It is null if the page has neither the parts nor both profiles.
function changesTable(before, after, { model, parts }) {
  const ends = [before, after].filter((end) => end.period.profile?.lines);
  if (!parts && ends.length < 2) return null;
  const columns = [
    nameColumn(words.indicator),
    ...ends.map((end) => numberColumn(end.period.label)),
    numberColumn(words.change),
    BARS_COLUMN,
  ];
  const order = [...data.lines.keys()];
  let changeCells = order.map(() => ["", ""]);
  if (parts) {
    order.sort((first, second) => Math.abs(parts[second]) - Math.abs(parts[first]));
    changeCells = makeBars(parts).map((bar, line) => [signed(parts[line], data.changePlaces), bar]);
  }
  const body = order.map((line) => [
    lineName(data.lines[line]),
    ...ends.map((end) => valueCell(end.period.profile.lines[line], end.row)),
    ...changeCells[line],
  ]);

  const change = after.score - before.score;
  const throughModel = data.oneModel ? 0 : model;
  const foot = [];
  function addTotal(name, value) {
    if (!Number.isFinite(value)) return;
    foot.push([name, ...ends.map(() => ""), signed(value, data.changePlaces), ""]);
  }
  if (!parts) addTotal(words.allIndicators, change - throughModel);
  addTotal(words.model, throughModel);
  addTotal(words.total, change);
  return makeTable(columns, body, { foot });
}
