"use strict";
// Searches and pages the ranking, and shows one entity's details. Text goes in only as textContent.
const data = JSON.parse(document.getElementById("data").textContent);
const byId = (id) => document.getElementById(id);
const PAGE = data.rows.length <= 35 ? 35 : 25;
const PRINTED = data.rows.length <= 300 ? 300 : 100;
const body = document.querySelector("#list tbody");
const panel = byId("entity");

const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").toLowerCase();
const fill = (words, ...values) => words.replace(/\{(\d)\}/g, (_, n) => values[n]);
const { lang } = document.documentElement;
const count = (n) => n.toLocaleString(lang);
const point = (0.5).toLocaleString(lang)[1];
const searched = data.rows.map((row) => fold(row.filter((_, n) => !data.numeric[n]).join(" ")));

let matches = data.rows.map((_, n) => n);
let start = 0;
let chosen = 0;

function addRow(parent, texts, numeric) {
  const row = parent.insertRow();
  texts.forEach((text, n) => {
    const cell = row.insertCell();
    cell.textContent = text;
    if (numeric(n)) cell.className = "n";
  });
  return row;
}

function showRanking(from = start, length = PAGE) {
  const shown = matches.slice(from, from + length);
  body.replaceChildren();
  for (const n of shown) {
    const row = addRow(body, data.rows[n], (column) => data.numeric[column]);
    if (!panel) continue;
    const name = row.cells[data.keys];
    const button = document.createElement("button");
    button.textContent = name.textContent;
    name.replaceChildren(button);
    row.classList.toggle("chosen", n === chosen);
    row.addEventListener("click", () => {
      body.querySelector(".chosen")?.classList.remove("chosen");
      row.classList.add("chosen");
      showEntity(n);
      panel.scrollIntoView({ block: "nearest" });
    });
  }
  byId("range").textContent = shown.length
    ? fill(data.words.range, count(from + 1), count(from + shown.length), count(matches.length))
    : data.words.none;
  byId("first").disabled = byId("previous").disabled = from === 0;
  byId("last").disabled = byId("next").disabled = from + length >= matches.length;
}

function showEntity(n) {
  chosen = n;
  const row = data.rows[n];
  let name = row.slice(1, 1 + data.keys).join(" / ");
  if (/^\d+$/.test(name)) name = `${document.querySelectorAll("#list th")[1].textContent} ${name}`;
  byId("entity-name").textContent = fill(data.words.heading, name, row[0], row[1 + data.keys]);
  if (data.parts) showParts(data.parts[n]);
  for (const [id, names] of [["pillars", data.pillarNames], ["history", data.steps]]) {
    byId(id)?.replaceChildren();
    for (const [which, score, rank] of data[id]?.[n] ?? []) {
      addRow(byId(id), [names[which], score, rank], (column) => column > 0);
    }
  }
}

function showParts(parts) {
  // A scale's constant is the same for all, and would dwarf the bars that differ.
  const sizes = parts.map(([which, , part]) => (which === data.constant ? 0 : part));
  const low = Math.min(0, ...sizes);
  const span = Math.max(0, ...sizes) - low || 1;
  byId("parts").replaceChildren();
  parts.forEach(([which, value, part, filled], n) => {
    const sign = part > 0 ? "+" : part < 0 ? "−" : "";
    const texts = [
      data.indicators[which],
      value + (filled ? data.words.filled : ""),
      sign + Math.abs(part).toFixed(data.places).replace(".", point),
    ];
    const cell = addRow(byId("parts"), texts, (column) => column > 0).insertCell();
    const bar = cell.appendChild(document.createElement("div"));
    cell.className = "bars";
    bar.classList.toggle("down", part < 0);
    bar.style.marginLeft = `${(100 * (Math.min(sizes[n], 0) - low)) / span}%`;
    bar.style.width = `${(100 * Math.abs(sizes[n])) / span}%`;
  });
}

function turnTo(row) {
  start = Math.max(0, row - (row % PAGE));
  showRanking();
}

byId("search").addEventListener("input", (event) => {
  const words = fold(event.target.value).split(/\s+/);
  matches = [...searched.keys()].filter((n) => words.every((word) => searched[n].includes(word)));
  if (panel && matches.length) showEntity(matches[0]);
  turnTo(0);
});
byId("first").addEventListener("click", () => turnTo(0));
byId("previous").addEventListener("click", () => turnTo(start - PAGE));
byId("next").addEventListener("click", () => turnTo(start + PAGE));
byId("last").addEventListener("click", () => turnTo(matches.length - 1));
addEventListener("beforeprint", () => showRanking(0, PRINTED));
addEventListener("afterprint", () => showRanking());

byId("unscripted")?.remove();
byId("controls").hidden = false;
if (panel) {
  panel.hidden = false;
  body.className = "choosable";
  showEntity(0);
}
showRanking();
