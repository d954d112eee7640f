// The ranking's table: searched, sorted, and a page at a time.
const pageLength = () => (state.period.id.length <= 35 ? 35 : 20);
let listed = []; // the ids of the rows, in order
let columns = [];

// Each column has a heading, a class, and a value and a text for a row of the period and its id.
function rankingColumns() {
  const { period } = state;
  const figure = (title, values, style, text = styled) => ({
    title,
    kind: style === "text" ? "" : "n",
    value: (row) => (Array.isArray(values[row]) ? (values[row][0] + values[row][1]) / 2 : values[row]),
    text: (row) => text(values[row], style),
  });
  const naming = data.heads.map((title, n) => {
    const value = (_, id) => names[id][n] || (n ? "" : names[id][1]);
    return { title, kind: n ? "" : "name", value, text: value };
  });
  if (!whatIf) {
    const others = data.columns.map(([name, title, style]) => figure(title, period[name], style));
    return [figure(words.rank, period.rank, 0), ...naming, ...others];
  }
  return [
    figure(words.whatIfRank, whatIf.rank, 0),
    ...naming,
    figure(words.rank_change, period.rank.map((rank, row) => rank - whatIf.rank[row]), 0, signed),
    figure(words.published, period.rank, 0),
    figure(words.whatIfScore, whatIf.score, data.places),
  ];
}

// Of a long ranking the page lists both ends. Entities between them are there to be searched.
const endsOf = ({ id, ends }) => (ends ? [...id.slice(0, ends), ...id.slice(-ends)] : id);

function listRows() {
  const { period, query, sorted } = state;
  listed = query ? search(query, period) : whatIf ? whatIf.order.map((row) => period.id[row]) : [...endsOf(period)];
  if (sorted) {
    const { value } = columns[sorted.column];
    const values = new Map(listed.map((id) => [id, value(period.rowOf.get(id), id)]));
    listed.sort((a, b) => compare(values.get(a), values.get(b), sorted.way));
  }
}

function showRanking() {
  const before = columns;
  columns = rankingColumns();
  if (before[0]?.title !== columns[0].title) state.sorted = null;
  const table = makeTable(columns.map(({ title, kind }) => [title, kind]), []);
  sortingHeads([...table.tHead.rows[0].cells], state.sorted, (sorted) => {
    state.sorted = sorted;
    listRows();
    turnTo(0);
  });
  document.querySelector("#list table").replaceWith(table);
  listRows();
  turnTo(state.start < listed.length ? state.start : 0);
}

function rankingRow(id) {
  const row = state.period.rowOf.get(id);
  const shown = row === undefined ? columns.slice(0, 1 + data.heads.length) : columns;
  const cells = shown.map(({ kind, text }) =>
    make("td", { className: kind }, kind === "name" ? make("button", {}, text(row, id)) : text(row, id)),
  );
  if (row === undefined) {
    const colSpan = columns.length - shown.length;
    cells.push(make("td", { colSpan, className: "absent" }, absence(id, state.period)));
  }
  const onclick = () => {
    state.chosen = id;
    byId("list").querySelector(".chosen")?.classList.remove("chosen");
    line.className = "chosen";
    showProfile();
    byId("entity").scrollIntoView();
  };
  const line = make("tr", { className: id === state.chosen ? "chosen" : "", onclick }, ...cells);
  return line;
}

function showRows(from, length) {
  const ids = listed.slice(from, from + length);
  document.querySelector("#list tbody").replaceChildren(...ids.map(rankingRow).map(eased));
  const range = { first: fixed(from + 1), last: fixed(from + ids.length), total: fixed(listed.length) };
  byId("range").textContent = ids.length ? fill(words.range, range) : state.period.whole ? words.none : words.noneHere;
  byId("first").disabled = byId("previous").disabled = from === 0;
  byId("last").disabled = byId("next").disabled = from + length >= listed.length;
}

function turnTo(row) {
  state.start = Math.max(0, row - (row % pageLength()));
  showRows(state.start, pageLength());
}
