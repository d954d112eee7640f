// Putting the chosen period into the page, and tying the controls to what they change.
// This is the last of the scripts, and its last lines start everything.

// A ranking of up to this many rows is printed whole. Of a longer one, only the top is.
const LONGEST_PRINTED_WHOLE = 300;
const PRINTED_TOP = 100;
const MOST_SUGGESTIONS = 12;

// Every period's parts of finished HTML, by number (see html_parts.py). Those of the other periods
// wait in the template `spare`.
const htmlParts = new Map();
for (const root of [document, byId("spare").content]) {
  for (const part of root.querySelectorAll("[data-part]"))
    htmlParts.set(Number(part.dataset.part), part);
}

// Fills each slot with a period's parts, and hides the sections that stay empty.
function showSections({ sheet, label }) {
  for (const slot of document.querySelectorAll("[data-slot]")) {
    const name = slot.dataset.slot;
    const numbers = sheet?.[name] ?? [];
    slot.replaceChildren(...numbers.map((number) => htmlParts.get(number)));
    for (const element of document.querySelectorAll(`#${name}, nav a[href="#${name}"]`)) {
      element.hidden = !numbers.length;
    }
  }
  say(byId("sheetless"), sheet ? "" : fill(words.sheetless, { period: label }));
}

// A browser prints the title, and the style prints the heading, at the top of every sheet of paper.
function showTitle({ label }) {
  const heading = `${document.querySelector("h1").textContent} · ${label}`;
  document.title = heading;
  document.documentElement.style.setProperty("--heading", `"${CSS.escape(heading)}"`);
}

// Says which of a period's entities the page does not hold.
function showExtent({ ends, count, unranked, leftOut }) {
  const sentences = [];
  if (ends) sentences.push(fill(words.ends, { total: fixed(count), count: fixed(ends) }));
  if (unranked.length < leftOut) {
    sentences.push(
      fill(words.someUnranked, { total: fixed(leftOut), count: fixed(unranked.length) }),
    );
  }
  say(byId("extent"), ...sentences);
}

// Makes the tables of the parts that are in the page sortable, and draws their charts.
function activateParts() {
  document.querySelectorAll("[data-part] table:not(.heat)").forEach(sortable);
  refreshCharts();
}

function showReweighed() {
  reweigh();
  showRanking();
  showFacts();
}

function showPeriod(period) {
  state.period = period;
  showExtent(period);
  const hasSeveralPeriods = Boolean(byId("period"));
  if (hasSeveralPeriods) {
    byId("ranking-period").textContent = period.label;
    showTitle(period);
    showSections(period);
  }
  showSliders(showReweighed);
  showReweighed();
  showProfile();
}

// The entity that the reader has clicked or searched for. Until then the profile is of the leader.
let pickedId = null;

function onPeriodChosen({ target }) {
  const period = periods[target.value];
  // The sections above change their height, which must not move what is being read.
  const topOf = (element) => element.getBoundingClientRect().top;
  const isBeingRead = (element) => !element.hidden && topOf(element) < innerHeight / 2;
  const beingRead = [byId("entity"), byId("ranking")].find(isBeingRead);
  const topBefore = beingRead && topOf(beingRead);
  if (pickedId === null && !state.query) state.chosen = period.id[0];
  showPeriod(period);
  activateParts();
  if (beingRead) scrollBy(0, topOf(beingRead) - topBefore);
}

function onSearch({ target }) {
  state.query = target.value.trim();
  if (state.query) {
    pickedId = search(state.query, state.period)[0] ?? null;
    state.chosen = pickedId;
  } else {
    state.chosen = pickedId ?? state.period.id[0];
  }
  listEntities();
  turnTo(0);
  showProfile();
}

function onRivalSearch({ target }) {
  let matches = [];
  if (target.value.trim()) {
    matches = search(target.value, state.period).filter((id) => id !== state.chosen);
  }
  state.rival = matches[0] ?? null;
  const suggestions = matches.slice(0, MOST_SUGGESTIONS).map((id) => new Option("", nameOf(id)));
  byId("rivals").replaceChildren(...suggestions);
  showProfile();
}

function onMoveChosen() {
  offerMoves(Number(byId("since").value), Number(byId("until").value));
}

function showRankingForPrint() {
  showRows(0, listedIds.length <= LONGEST_PRINTED_WHOLE ? LONGEST_PRINTED_WHOLE : PRINTED_TOP);
  // A ranking under other weights must not be printed without those weights.
  if (whatIf) byId("what-if").open = true;
}

function listenToControls() {
  const on = (id, event, listener) => byId(id)?.addEventListener(event, listener);
  on("period", "change", onPeriodChosen);
  on("search", "input", onSearch);
  on("compare", "input", onRivalSearch);
  on("since", "change", onMoveChosen);
  on("until", "change", onMoveChosen);
  on("list", "click", ({ target }) => {
    if (target.closest("tbody")) pickedId = state.chosen;
  });
  on("reset", "click", () => {
    factors.clear();
    showReweighed();
  });
  on("first", "click", () => turnTo(0));
  on("previous", "click", () => turnTo(state.start - pageLength()));
  on("next", "click", () => turnTo(state.start + pageLength()));
  on("last", "click", () => turnTo(listedIds.length - 1));
  addEventListener("beforeprint", showRankingForPrint);
  addEventListener("afterprint", () => turnTo(state.start));
}

function startRanking() {
  if (byId("period")) offerPeriods(byId("period"), [...periods.keys()].reverse(), data.shown);
  listenToControls();
  byId("unscripted").remove();
  state.chosen = state.period.id[0];
  showPeriod(state.period);
}

document.body.className = ""; // until now it was "unscripted", which hides the controls
if (periods.length) startRanking(); // an index of a correlation matrix has no ranking
activateParts();
addEventListener("beforeprint", fitChartsToPaper);
addEventListener("afterprint", fitChartsToScreen);
