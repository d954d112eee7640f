// The ranking's table, which is searched, sorted, and shown a page at a time.

const LONGEST_SINGLE_PAGE = 35;
const PAGE_LENGTH = 20;

// The ids of the entities in the table, in their order, on all its pages.
let listedIds = [];
// Each has a `title` and a `kind`, and functions of a row and an id for its `value` and its `text`.
let rankingColumns = [];

function pageLength() {
  return state.period.id.length <= LONGEST_SINGLE_PAGE ? LONGEST_SINGLE_PAGE : PAGE_LENGTH;
}

function figureColumn(title, values, style, write = styled) {
  function value(row) {
    if (!Array.isArray(values[row])) return values[row];
    const [low, high] = values[row];
    return (low + high) / 2; // a range of ranks is sorted by its middle
  }
  const text = (row) => write(values[row], style);
  return { title, kind: style === "text" ? "" : "n", value, text };
}

// The first of these names the entity, by its key where it has no label.
function namingColumn(title, position) {
  if (position === 0) {
    const name = (_, id) => names[id][0] || names[id][1];
    return { title, kind: "name", value: name, text: name };
  }
  const key = (_, id) => names[id][position];
  return { title, kind: "", value: key, text: key };
}

function chooseColumns() {
  const { period } = state;
  const naming = data.heads.map(namingColumn);
  if (!whatIf) {
    const figures = data.columns.map(([name, title, style]) =>
      figureColumn(title, period[name], style),
    );
    return [figureColumn(words.rank, period.rank, 0), ...naming, ...figures];
  }
  const placesGained = period.rank.map((rank, row) => rank - whatIf.rank[row]);
  return [
    figureColumn(words.whatIfRank, whatIf.rank, 0),
    ...naming,
    figureColumn(words.rank_change, placesGained, 0, signed),
    figureColumn(words.published, period.rank, 0),
    figureColumn(words.whatIfScore, whatIf.score, data.places),
  ];
}

function unsortedIds() {
  const { period, query } = state;
  if (query) return search(query, period);
  if (whatIf) return whatIf.order.map((row) => period.id[row]);
  // Of a long ranking the table has both ends. Entities between them are there to be searched.
  if (period.ends) return [...period.id.slice(0, period.ends), ...period.id.slice(-period.ends)];
  return [...period.id];
}

// Works out `listedIds` from the search, the sliders and the sorting.
function listEntities() {
  const { period, sorting } = state;
  listedIds = unsortedIds();
  if (!sorting) return;
  const { value } = rankingColumns[sorting.column];
  const valueOf = new Map(listedIds.map((id) => [id, value(period.rowOf.get(id), id)]));
  listedIds.sort((first, second) =>
    compare(valueOf.get(first), valueOf.get(second), sorting.direction),
  );
}

// Builds the table anew, and keeps the reader's page and sorting where they still apply.
function showRanking() {
  const firstTitleBefore = rankingColumns[0]?.title;
  rankingColumns = chooseColumns();
  // A what-if has other columns than the published ranking.
  if (rankingColumns[0].title !== firstTitleBefore) state.sorting = null;
  const table = makeTable(rankingColumns, []);
  addSortButtons([...table.tHead.rows[0].cells], state.sorting, (sorting) => {
    state.sorting = sorting;
    listEntities();
    turnTo(0);
  });
  document.querySelector("#list table").replaceWith(table);
  listEntities();
  turnTo(state.start < listedIds.length ? state.start : 0);
}

// An entity that is not ranked in the period has its names, and then the reason in one wide cell.
function rankingCells(id) {
  const row = state.period.rowOf.get(id);
  function makeCell({ kind, text }) {
    const content = kind === "name" ? make("button", {}, text(row, id)) : text(row, id);
    return make("td", { className: kind }, content);
  }
  if (row !== undefined) return rankingColumns.map(makeCell);
  const cells = rankingColumns.slice(0, 1 + data.heads.length).map(makeCell);
  const colSpan = rankingColumns.length - cells.length;
  return [...cells, make("td", { colSpan, className: "absent" }, whyAbsent(id, state.period))];
}

// A click on a row opens the entity's profile.
function rankingRow(id) {
  const element = make(
    "tr",
    { className: id === state.chosen ? "chosen" : "" },
    ...rankingCells(id),
  );
  element.onclick = () => {
    state.chosen = id;
    byId("list").querySelector(".chosen")?.classList.remove("chosen");
    element.className = "chosen";
    showProfile();
    byId("entity").scrollIntoView();
  };
  return allowWrapping(element);
}

function rangeText(start, count) {
  if (!count) return state.period.whole ? words.none : words.noneHere;
  const total = fixed(listedIds.length);
  return fill(words.range, { first: fixed(start + 1), last: fixed(start + count), total });
}

function showRows(start, length) {
  const ids = listedIds.slice(start, start + length);
  document.querySelector("#list tbody").replaceChildren(...ids.map(rankingRow));
  byId("range").textContent = rangeText(start, ids.length);
  byId("first").disabled = byId("previous").disabled = start === 0;
  byId("last").disabled = byId("next").disabled = start + length >= listedIds.length;
}

// Shows the page that has this position of `listedIds`.
function turnTo(position) {
  state.start = Math.max(0, position - (position % pageLength()));
  showRows(state.start, pageLength());
}
