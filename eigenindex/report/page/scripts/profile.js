// The profile of one entity, or of two side by side: its heading, its course and its pillars.
// indicators.js and moves.js add their tables to it, and profiles.py gives the figures.
//
// Functions here take `rows`: each entity's row, which is undefined for one that is not ranked.

const MOST_RANKS_IN_HISTORY = 24;

const profiledIds = () => [state.chosen, state.rival].filter((id) => id !== null);
const noneIsRanked = (rows) => rows.every((row) => row === undefined);

// Puts a table, or with null nothing, into one of the profile's blocks.
function setTable(blockId, table) {
  const holder = byId(blockId).querySelector(".scroll");
  holder.replaceChildren();
  if (table) holder.append(sortable(table));
}

function setNote(blockId, ...sentences) {
  say(byId(blockId).querySelector(":scope > .note"), ...sentences);
}

// With two entities, their names stand over two columns each, after the column of labels.
function nameGroups(rows, ...laterGroups) {
  if (rows.length < 2) return [];
  const entities = profiledIds().map((id) => ({ title: nameOf(id), span: 2 }));
  return [{ title: "", span: 1 }, ...entities, ...laterGroups];
}

function headingOf(id) {
  const { period } = state;
  const name = nameOf(id);
  const row = period.rowOf.get(id);
  if (row === undefined) return fill(words.named, { name, why: whyAbsent(id, period) });
  return fill(words.heading, {
    name,
    rank: fixed(period.rank[row]),
    total: fixed(period.count),
    score: fixed(period.score[row], data.places),
    when: period.when,
  });
}

// The chosen entity's values in the ranking's columns, but for the score, which is in its heading.
function showFacts() {
  const holder = byId("facts");
  holder.replaceChildren();
  const row = state.period.rowOf.get(state.chosen);
  if (row === undefined) return;
  for (const [name, title, style] of data.columns.slice(1)) {
    const value = state.period[name][row];
    let text = styled(value, style);
    if (!text) continue;
    if (name === "uncertainty") {
      const [, , median] = value;
      text = fill(words.median, { first: text, rank: fixed(median) });
    }
    holder.append(make("span", {}, fill(words.named, { name: title, why: text })));
  }
  if (whatIf) {
    holder.append(make("strong", {}, fill(words.whatIfLine, { rank: fixed(whatIf.rank[row]) })));
  }
}

function showCourse() {
  const rankedIn = periods.filter((period) => period.rowOf.has(state.chosen));
  byId("trend").hidden = !rankedIn.some((period) => period !== state.period);
  const measures = [];
  if (data.ordered && rankedIn.length > 1) {
    measures.push("rank");
    // Scores of different runs, or of different periods' models, are not on one scale.
    if (data.oneModel) measures.push("score");
  }
  // A chart takes the width of its holder, so all holders are in place before any is drawn.
  const holders = measures.map(() => make("div"));
  byId("trend-charts").replaceChildren(...holders);
  measures.forEach((measure, position) => drawCourse(holders[position], measure));
  showRankHistory(rankedIn);
}

function drawCourse(holder, measure) {
  const courseOf = (id) => periods.map((period) => period[measure][period.rowOf.get(id)] ?? null);
  drawChart(holder, {
    kind: measure === "rank" ? "ranks" : "line",
    title: words[measure],
    labels: periods.map((period) => period.label),
    times: data.times,
    series: profiledIds().map((id) => [nameOf(id), courseOf(id)]),
    axes: ["", words[measure]],
    style: data.places,
    height: state.rival === null ? 190 : 220, // two lines have a legend
  });
}

// A name over its value, in a list of such pairs.
const makePair = (name, value, properties = {}) =>
  make("div", properties, make("dt", {}, name), make("dd", {}, value));

// The chosen entity's ranks as figures, up to the chosen period and, if there is room, beyond.
function showRankHistory(rankedIn) {
  const chosenAt = periods.indexOf(state.period);
  const soFar = rankedIn.filter((period) => periods.indexOf(period) <= chosenAt).length;
  const start = Math.max(0, soFar - MOST_RANKS_IN_HISTORY);
  const pairs = rankedIn.slice(start, start + MOST_RANKS_IN_HISTORY).map((period) => {
    const rank = fixed(period.rank[period.rowOf.get(state.chosen)]);
    return makePair(period.label, rank, { className: period === state.period ? "now" : "" });
  });
  byId("history").replaceChildren(makePair(words.step, words.rank), ...pairs);
}

function showPillars(rows) {
  const pillars = state.period.profile?.pillars ?? [];
  byId("pillars").hidden = !pillars.length || noneIsRanked(rows);
  const body = pillars.map(({ score, rank }, position) => {
    const { name, depth } = data.pillars[position];
    const indented = make("span", {}, name);
    Object.assign(indented.style, { display: "block", marginLeft: `${depth}em` });
    return [indented, ...rows.flatMap((row) => [styled(score[row], 3), styled(rank[row], 0)])];
  });
  const figures = rows.flatMap(() => [numberColumn(words.score), numberColumn(words.rank)]);
  const columns = [nameColumn(words.pillar), ...figures];
  setTable("pillars", makeTable(columns, body, { groups: nameGroups(rows) }));
}

function rivalHeading() {
  if (state.rival !== null) return headingOf(state.rival);
  const isSearching = byId("compare").value.trim();
  return isSearching ? words.none : "";
}

function showProfile() {
  byId("entity").hidden = state.chosen === null;
  if (state.chosen === null) {
    byId("entity-name").textContent = "";
    return;
  }
  byId("entity-name").textContent = headingOf(state.chosen);
  byId("rival-name").textContent = rivalHeading();
  const rows = profiledIds().map((id) => state.period.rowOf.get(id));
  showFacts();
  showCourse();
  showPillars(rows);
  showIndicators(rows);
  offerMoves();
  refreshCharts();
}
