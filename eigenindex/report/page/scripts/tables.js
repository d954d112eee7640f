// Making tables, and letting the reader sort any table by its headings.

// The kinds of column are classes in page.css.
const numberColumn = (title) => ({ title, kind: "n" });
const nameColumn = (title) => ({ title, kind: "name" });
const BARS_COLUMN = { title: "", kind: "bars" };

// Makes a table. A cell is text or an element. `groups` are headings over the columns' own, each
// with a `title` and a `span`, and `foot` has the rows that stay at the end.
function makeTable(columns, rows, { foot = [], groups = [] } = {}) {
  function makeRow(tag, cells) {
    const elements = cells.map((cell, n) => make(tag, { className: columns[n].kind }, cell));
    return make("tr", {}, ...elements);
  }
  const head = make(
    "thead",
    {},
    makeRow(
      "th",
      columns.map((column) => column.title),
    ),
  );
  if (groups.length) {
    const cells = groups.map(({ title, span }) => make("th", { colSpan: span }, title));
    head.prepend(make("tr", { className: "groups" }, ...cells));
  }
  const body = make("tbody", {}, ...rows.map((cells) => makeRow("td", cells)));
  const footer = make("tfoot", {}, ...foot.map((cells) => makeRow("td", cells)));
  return make("table", {}, head, body, footer);
}

// Lets the texts of a table or a row wrap on a narrow screen: they may break after underscores, and
// each gets a box that the style can size. Gives the same table or row.
function allowWrapping(tableOrRow) {
  for (const cell of tableOrRow.querySelectorAll("td:not(.n, .bars)")) {
    if (cell.querySelector(".text")) continue;
    for (const element of [cell, ...cell.querySelectorAll("*")]) breakAfterUnderscores(element);
    cell.append(make("span", { className: "text" }, ...cell.childNodes));
  }
  return tableOrRow;
}

function breakAfterUnderscores(element) {
  for (const node of [...element.childNodes]) {
    if (!node.data?.includes("_")) continue;
    const [first, ...later] = node.data.split("_");
    node.replaceWith(first, ...later.flatMap((piece) => ["_", make("wbr"), piece]));
  }
}

const ASCENDING = 1;
const DESCENDING = -1;
const collator = new Intl.Collator(lang, { numeric: true });

// Orders two numbers or texts in a direction. Blanks come last in either.
function compare(first, second, direction) {
  if (first == null || second == null) return (first == null) - (second == null);
  if (typeof first === "number") return direction * (first - second);
  return direction * collator.compare(first, second);
}

// A sorting has a `column` and a `direction`, and null is the table's own order. Clicks on one
// heading go through ascending, descending and that order.
function nextSorting(sorting, column) {
  if (sorting?.column !== column) return { column, direction: ASCENDING };
  if (sorting.direction === ASCENDING) return { column, direction: DESCENDING };
  return null;
}

function markSorting(headings, sorting) {
  for (const heading of headings) heading.removeAttribute("aria-sort");
  if (!sorting) return;
  const direction = sorting.direction === ASCENDING ? "ascending" : "descending";
  headings[sorting.column]?.setAttribute("aria-sort", direction);
}

// Makes headings into buttons, which call `onSort` with the new sorting.
function addSortButtons(headings, sorting, onSort) {
  headings.forEach((heading, column) => {
    if (!heading.textContent) return;
    function onclick() {
      sorting = nextSorting(sorting, column);
      markSorting(headings, sorting);
      onSort(sorting);
    }
    heading.replaceChildren(make("button", { onclick }, ...heading.childNodes));
  });
  markSorting(headings, sorting);
}

// The language's symbols, as they stand in "0.5" and "1,000,000".
const DECIMAL_POINT = fixed(0.5, 1)[1];
const THOUSANDS_SEPARATOR = fixed(1e6)[1];

// Reads back what a cell shows, as a number in a column of numbers. "< 0.001" counts as 0.001.
function cellValue(cell) {
  if (!cell.classList.contains("n")) return cell.textContent || null;
  const plain = cell.textContent
    .replaceAll(THOUSANDS_SEPARATOR, "")
    .replace(DECIMAL_POINT, ".")
    .replaceAll("−", "-")
    .replace(/^<\s*/, "");
  const number = parseFloat(plain);
  return Number.isNaN(number) ? null : number;
}

const FEWEST_TO_SORT = 3;

// Lets a table that holds all its rows be sorted by what its cells show. Gives the same table.
function sortable(table) {
  allowWrapping(table);
  const [body] = table.tBodies;
  const rows = [...body.rows];
  if (rows.length < FEWEST_TO_SORT || table.tHead.querySelector("button")) return table;
  addSortButtons([...table.tHead.lastElementChild.cells], null, (sorting) => {
    const ordered = [...rows];
    if (sorting) {
      const valueOf = (row) => cellValue(row.cells[sorting.column]);
      ordered.sort((first, second) => compare(valueOf(first), valueOf(second), sorting.direction));
    }
    body.append(...ordered);
  });
  return table;
}
