// Numbers, sentences and tables. Text goes into the page only as text nodes, never as HTML.
const data = JSON.parse(document.getElementById("data").textContent);
const { words } = data;
const { lang } = document.documentElement;
const byId = (id) => document.getElementById(id);
const fill = (pattern, facts) => pattern.replace(/\{(\w+)\}/g, (_, name) => facts[name]);
const sum = (numbers) => numbers.reduce((total, n) => total + n, 0);

const formats = new Map();
function format(value, options) {
  if (value == null || Number.isNaN(value)) return "–";
  const key = JSON.stringify(options);
  if (!formats.has(key)) formats.set(key, new Intl.NumberFormat(lang, options));
  const text = formats.get(key).format(value);
  return /[1-9∞]/.test(text) ? text.replaceAll("-", "−") : text.replace(/^[-+]/, "");
}
const decimals = (n) => ({ minimumFractionDigits: Math.min(n, 20), maximumFractionDigits: Math.min(n, 20) });
const fixed = (value, places = 0) => format(value, decimals(places));
const signed = (value, places = 0) => format(value, { ...decimals(places), signDisplay: "always" });
const percent = (share) => format(share, { ...decimals(1), style: "percent" });
const significant = (value, digits = 4) =>
  Math.abs(value) >= 10 ** digits ? fixed(value) : format(value, { maximumSignificantDigits: digits });

// A value in the style of a column or a chart. A list is a range of ranks.
function styled(value, style) {
  if (value == null) return "";
  if (Array.isArray(value)) return value[0] == null ? "" : `${fixed(value[0])}–${fixed(value[1])}`;
  if (style === "text") return value;
  return style === "percent" ? percent(value) : style === "any" ? significant(value) : fixed(value, style);
}

function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Sets our own sentences, with what stands between backticks as code.
function say(element, ...sentences) {
  const pieces = sentences.filter(Boolean).join(words.space).split("`");
  element.replaceChildren(...pieces.map((piece, n) => (n % 2 ? make("code", {}, piece) : piece)));
  element.hidden = !element.textContent;
}

// Lets a table's texts break after underscores, and gives them a box that a narrow screen can size.
function eased(rows) {
  for (const cell of rows.querySelectorAll("td:not(.n, .bars)")) {
    if (cell.querySelector(".text")) continue;
    for (const holder of [cell, ...cell.querySelectorAll("*")]) {
      for (const node of [...holder.childNodes].filter((one) => one.data?.includes("_"))) {
        node.replaceWith(...node.data.split("_").flatMap((piece, n) => (n ? ["_", make("wbr"), piece] : piece)));
      }
    }
    cell.append(make("span", { className: "text" }, ...cell.childNodes));
  }
  return rows;
}

// Columns are [heading, class]. `groups` are headings over those, as [text, columns].
function makeTable(columns, rows, { foot = [], groups = [] } = {}) {
  const row = (tag) => (cells) =>
    make("tr", {}, ...cells.map((cell, n) => make(tag, { className: columns[n][1] }, cell)));
  const head = make("thead", {}, row("th")(columns.map(([title]) => title)));
  if (groups.length) {
    const cells = groups.map(([title, colSpan]) => make("th", { colSpan }, title));
    head.prepend(make("tr", { className: "groups" }, ...cells));
  }
  const body = make("tbody", {}, ...rows.map(row("td")));
  return make("table", {}, head, body, make("tfoot", {}, ...foot.map(row("td"))));
}

const collator = new Intl.Collator(lang, { numeric: true });

// Orders values up (1) or down (-1). Blanks come last either way.
function compare(a, b, way) {
  if (a == null || b == null) return (a == null) - (b == null);
  return way * (typeof a === "number" ? a - b : collator.compare(a, b));
}

// Makes headings into buttons, which go through ascending, descending and the first order.
function sortingHeads(heads, sorted, onSort) {
  const mark = () =>
    heads.forEach((head, n) => {
      if (n !== sorted?.column) head.removeAttribute("aria-sort");
      else head.setAttribute("aria-sort", sorted.way > 0 ? "ascending" : "descending");
    });
  heads.forEach((head, column) => {
    if (!head.textContent) return;
    const onclick = () => {
      const way = sorted?.column === column ? sorted.way : 0;
      sorted = way < 0 ? null : { column, way: way ? -1 : 1 };
      mark();
      onSort(sorted);
    };
    head.replaceChildren(make("button", { onclick }, ...head.childNodes));
  });
  mark();
}

const POINT = fixed(0.5, 1)[1];
const GROUP = fixed(1e6)[1];

function cellValue(cell) {
  if (!cell.classList.contains("n")) return cell.textContent || null;
  const plain = cell.textContent.replaceAll(GROUP, "").replace(POINT, ".").replaceAll("−", "-");
  const number = parseFloat(plain.replace(/^<\s*/, ""));
  return Number.isNaN(number) ? null : number;
}

function sortable(table) {
  const [body] = eased(table).tBodies;
  const rows = [...body.rows];
  if (rows.length < 3 || table.tHead.querySelector("button")) return table;
  sortingHeads([...table.tHead.lastElementChild.cells], null, (by) => {
    const value = (row) => cellValue(row.cells[by.column]);
    body.append(...(by ? [...rows].sort((a, b) => compare(value(a), value(b), by.way)) : rows));
  });
  return table;
}
