// One entity, or two side by side: the trend, the pillars, the indicators, and why it moved.
const MOST_EARLIER = 24;
const MOST_UNSORTED = 12; // indicators, which stay in the definition's order
const subjects = () => [state.chosen, state.rival].filter((id) => id !== null);
const tableIn = (id, table) => byId(id).querySelector(".scroll").replaceChildren(...(table ? [sortable(table)] : []));
const noteIn = (id, ...sentences) => say(byId(id).querySelector(":scope > .note"), ...sentences);

function heading(id) {
  const { period } = state;
  const [name, row] = [nameOf(id), period.rowOf.get(id)];
  if (row === undefined) return fill(words.named, { name, why: absence(id, period) });
  const [rank, total, score] = [fixed(period.rank[row]), fixed(period.count), fixed(period.score[row], data.places)];
  return fill(words.heading, { name, rank, total, score, when: period.when });
}

function facts(row) {
  const found = data.columns.slice(1).map(([name, title, style]) => {
    const value = state.period[name][row];
    const first = styled(value, style);
    const why = first && name === "uncertainty" ? fill(words.median, { first, rank: fixed(value[2]) }) : first;
    return why && make("span", {}, fill(words.named, { name: title, why }));
  });
  if (whatIf) found.push(make("strong", {}, fill(words.whatIfLine, { rank: fixed(whatIf.rank[row]) })));
  return found.filter(Boolean);
}

// For each of some values, a bar from their common zero.
function barsFor(values) {
  const low = Math.min(0, ...values);
  const span = Math.max(0, ...values) - low || 1;
  return values.map((value) => {
    const bar = make("div", { className: value < 0 ? "down" : "" });
    bar.style.marginLeft = `${(100 * (Math.min(value, 0) - low)) / span}%`;
    bar.style.width = `${(100 * Math.abs(value)) / span}%`;
    return bar;
  });
}

const lineName = ({ name, unit }) => make("span", {}, name, ...(unit ? [" ", make("small", {}, unit)] : []));

function valueText(line, row) {
  if (!line?.value || row === undefined) return "";
  const value = line.value[row];
  const text = value === null ? words.missing : (line.levels?.[value] ?? significant(value, 6));
  const marks = ["filled", "capped"].filter((mark) => line[mark].includes(row));
  return make("span", {}, text, ...marks.map((mark) => make("small", {}, words[mark])));
}

const rankText = (line, row) =>
  line.rank && line.value[row] != null ? fill(words.of, { rank: fixed(line.rank[row]), total: fixed(line.among) }) : "";

function showTrend() {
  const of = (id, measure) => periods.map((period) => period[measure][period.rowOf.get(id)] ?? null);
  const ranked = periods.filter((period) => period.rowOf.has(state.chosen));
  byId("trend").hidden = !ranked.some((period) => period !== state.period);
  // Scores of different runs, or of different periods' models, are not on one scale.
  const measures = !data.ordered || ranked.length < 2 ? [] : data.oneModel ? ["rank", "score"] : ["rank"];
  byId("trend-charts").replaceChildren(...measures.map(() => make("div")));
  measures.forEach((measure, n) =>
    drawChart(byId("trend-charts").children[n], {
      kind: measure === "rank" ? "ranks" : "line",
      title: words[measure],
      labels: periods.map((period) => period.label),
      times: data.times,
      series: subjects().map((id) => [nameOf(id), of(id, measure)]),
      axes: ["", words[measure]],
      style: data.places,
      height: state.rival === null ? 190 : 220,
    }),
  );
  const upTo = ranked.filter((period) => periods.indexOf(period) <= periods.indexOf(state.period)).length;
  const chips = ranked.slice(Math.max(0, upTo - MOST_EARLIER)).slice(0, MOST_EARLIER).map((period) => {
    const rank = fixed(period.rank[period.rowOf.get(state.chosen)]);
    const className = period === state.period ? "now" : "";
    return make("div", { className }, make("dt", {}, period.label), make("dd", {}, rank));
  });
  byId("history").replaceChildren(make("div", {}, make("dt", {}, words.step), make("dd", {}, words.rank)), ...chips);
}

const overNames = (rows, after) => (rows.length > 1 ? [["", 1], ...subjects().map((id) => [nameOf(id), 2]), ...after] : []);

function showPillars(rows) {
  const standings = state.period.profile?.pillars ?? [];
  byId("pillars").hidden = !standings.length || rows.every((row) => row === undefined);
  const body = standings.map(({ score, rank }, n) => {
    const name = make("span", {}, data.pillars[n].name);
    Object.assign(name.style, { display: "block", marginLeft: `${data.pillars[n].depth}em` });
    return [name, ...rows.flatMap((row) => [styled(score[row], 3), styled(rank[row], 0)])];
  });
  const heads = [[words.pillar, "name"], ...rows.flatMap(() => [[words.score, "n"], [words.rank, "n"]])];
  tableIn("pillars", makeTable(heads, body, { groups: overNames(rows, []) }));
}

function showIndicators(rows) {
  const { profile, label, score } = state.period;
  const lines = profile?.lines;
  byId("parts").hidden = !data.inputs || Boolean(profile && !lines) || rows.every((row) => row === undefined);
  if (!lines || byId("parts").hidden) {
    tableIn("parts", null);
    return noteIn("parts", fill(words.noProfile, { period: label }));
  }
  const [row, other] = rows;
  const paired = rows.length > 1;
  const heads = [[words.indicator, "name"], ...rows.flatMap(() => [[words.value, "n"], [words.rank, "n"]])];
  const body = lines.map((line, n) => [lineName(data.lines[n]), ...rows.flatMap((one) => [valueText(line, one), rankText(line, one)])]);
  const foot = [];
  const notes = [words.values, data.ofLogarithm ? words.logs : data.additive ? words.sums : words.noSum, data.reshaped];
  const summed = data.additive && !rows.includes(undefined);
  const order = [...body.keys()];
  if (summed) {
    // A part of a logarithm is null where it is infinite.
    const lead = (values) => (values[row] ?? -Infinity) - (paired ? (values[other] ?? -Infinity) : 0);
    const parts = lines.map((line) => lead(line.part));
    const drawn = barsFor(parts.map((part) => (Number.isFinite(part) ? part : 0)));
    const constant = profile.constant.length > 1 ? lead(profile.constant) : paired ? 0 : profile.constant[0];
    const total = (name, value) => [name, ...rows.flatMap(() => ["", ""]), signed(value, data.partPlaces), ""];
    heads.push([paired ? words.difference : words.contribution, "n"], ["", "bars"]);
    body.forEach((cells, n) => cells.push(signed(parts[n], data.partPlaces), drawn[n]));
    if (Math.abs(constant) > 1e-9) foot.push(total(words.constant, constant));
    foot.push(total(words.total, data.ofLogarithm ? sum(parts) : lead(score)));
    if (order.length > MOST_UNSORTED) order.sort((a, b) => parts[b] - parts[a] || 0);
    if (paired) notes.push(words.differences);
  }
  if (!paired && lines[0].obstacle) {
    heads.push([words.obstacle, "n"]);
    body.forEach((cells, n) => cells.push(percent((lines[n].obstacle[row] ?? NaN) / 1000)));
    foot.forEach((cells) => cells.push(""));
    notes.push(words.obstacles);
  }
  tableIn("parts", makeTable(heads, order.map((n) => body[n]), { foot, groups: overNames(rows, summed ? [["", 2]] : []) }));
  noteIn("parts", ...notes);
}

// The places lost through own data and others' data, the model's part of the change of score,
// and each line's part of it. Whatever the page cannot tell is undefined.
function causesOfMove(since, until, was, now) {
  const stored = data.moves[`${periods.indexOf(since)}>${periods.indexOf(until)}`];
  const found = {};
  if (stored?.own[now] != null) {
    for (const cause of ["own", "others", "model"]) found[cause] = stored[cause][now];
    found.parts = stored.parts?.map((line) => line[now]);
  } else if (data.oneModel && since.whole) {
    const alone = 1 + since.score.filter((score, row) => row !== was && score > until.score[now]).length;
    Object.assign(found, { own: alone - since.rank[was], others: until.rank[now] - alone, model: 0 });
  }
  const [before, after] = [since.profile?.lines, until.profile?.lines];
  if (data.oneModel && data.linear && before && after) {
    found.parts ??= after.map((line, n) => line.part[now] - before[n].part[was]);
  }
  return found;
}

// Offers the periods in which the entity is ranked, by default the chosen one and the one before.
function offerMoves(until, since) {
  const ranked = [...periods.keys()].filter((n) => periods[n].rowOf.has(state.chosen));
  const ends = ranked.slice(data.ordered || ranked.length < 2 ? 1 : 0).filter((n) => !periods[n].past);
  byId("moved").hidden = !ends.length;
  if (!ends.length) return;
  if (!ends.includes(until)) until = ends.filter((n) => n <= periods.indexOf(state.period)).at(-1) ?? ends[0];
  const starts = ranked.filter((n) => (data.ordered ? n < until : n !== until));
  // After a rollback, a run follows another than the one just before it.
  const followed = starts.find((n) => periods[n].past && data.moves[`${n}>${until}`]);
  if (!starts.includes(since)) since = followed ?? starts.at(-1);
  for (const [id, places, chosen] of [["since", starts, since], ["until", ends, until]]) {
    byId(id).replaceChildren(...places.map((n) => new Option(periods[n].label, n, false, n === chosen)));
  }
  showMove(periods[since], periods[until]);
}

// Whether so many places away from rank 1 are a change for the worse.
const isWorse = (places) => (data.highIsBad ? places < 0 : places > 0);

function showMove(since, until) {
  const [was, now] = [since, until].map((period) => period.rowOf.get(state.chosen));
  const lost = until.rank[now] - since.rank[was];
  const change = until.score[now] - since.score[was];
  const ranks = { before: fixed(since.rank[was]), after: fixed(until.rank[now]), since: since.when, until: until.when };
  const scores = { before: fixed(since.score[was], data.places), after: fixed(until.score[now], data.places) };
  const way = lost > 0 ? words.fell : lost < 0 ? words.rose : words.stayed;
  const { own, others, model, parts } = causesOfMove(since, until, was, now);
  const told = [fill(way, { name: nameOf(state.chosen), ...ranks }), fill(words.scoreMoved, scores)];
  byId("move").textContent = [...told, ...(own === undefined ? [] : [words.causes])].join(words.space);

  const causes = own === undefined ? [] : [[words.own, own], [words.others, others], [words.byModel, lost - own - others]];
  byId("causes").replaceChildren(
    ...causes.map(([name, places]) => make("div", {}, make("dt", {}, name), make("dd", { className: isWorse(places) ? "down" : "" }, signed(-places)))),
  );
  noteIn("moved", (own === undefined || (!parts && data.additive)) && data.inputs && words.unsplit);
  const sides = [[since, was], [until, now]].filter(([period]) => period.profile?.lines);
  if (!parts && sides.length < 2) return tableIn("moved", null);

  const heads = [[words.indicator, "name"], ...sides.map(([period]) => [period.label, "n"]), [words.change, "n"], ["", "bars"]];
  const drawn = parts && barsFor(parts);
  const order = [...data.lines.keys()].sort((a, b) => (parts ? Math.abs(parts[b]) - Math.abs(parts[a]) : 0));
  const body = order.map((n) => [
    lineName(data.lines[n]),
    ...sides.map(([period, row]) => valueText(period.profile.lines[n], row)),
    ...(parts ? [signed(parts[n], data.changePlaces), drawn[n]] : ["", ""]),
  ]);
  const modelled = data.oneModel ? 0 : model;
  const totals = [[words.allIndicators, parts ? NaN : change - modelled], [words.model, modelled], [words.total, change]];
  const foot = totals
    .filter(([, value]) => Number.isFinite(value))
    .map(([name, value]) => [name, ...sides.map(() => ""), signed(value, data.changePlaces), ""]);
  tableIn("moved", makeTable(heads, body, { foot }));
}

function showFacts() {
  const row = state.period.rowOf.get(state.chosen);
  byId("facts").replaceChildren(...(row === undefined ? [] : facts(row)));
}

function showProfile() {
  byId("entity").hidden = state.chosen === null;
  byId("entity-name").textContent = state.chosen === null ? "" : heading(state.chosen);
  if (state.chosen === null) return;
  const unmatched = byId("compare").value.trim() && words.none;
  byId("rival-name").textContent = state.rival === null ? unmatched : heading(state.rival);
  const rows = subjects().map((id) => state.period.rowOf.get(id));
  showFacts();
  showTrend();
  showPillars(rows);
  showIndicators(rows);
  offerMoves();
  refreshCharts();
}
