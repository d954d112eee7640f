// Puts a period's parts into the page, and ties the controls to what they change.
const everyPart = [document, byId("spare").content].flatMap((root) => [...root.querySelectorAll("[data-part]")]);
const parts = new Map(everyPart.map((part) => [Number(part.dataset.part), part]));

function showSheet({ sheet, label }) {
  for (const slot of document.querySelectorAll("[data-slot]")) {
    const name = slot.dataset.slot;
    slot.replaceChildren(...(sheet?.[name] ?? []).map((n) => parts.get(n)));
    for (const element of document.querySelectorAll(`#${name}, nav a[href="#${name}"]`)) element.hidden = !slot.firstChild;
  }
  say(byId("sheetless"), !sheet && fill(words.sheetless, { period: label }));
}

// A browser prints the title, and the style prints the heading, at the top of every sheet.
function showTitle({ label }) {
  const heading = `${document.querySelector("h1").textContent} · ${label}`;
  document.title = heading;
  document.documentElement.style.setProperty("--heading", `"${CSS.escape(heading)}"`);
}

function enliven() {
  document.querySelectorAll("[data-part] table:not(.heat)").forEach(sortable);
  refreshCharts();
}

function showWhatIf() {
  reweigh();
  showRanking();
  showFacts();
}

function showPeriod(period) {
  state.period = period;
  const { ends, count, unranked, leftOut } = period;
  const some = { total: fixed(leftOut), count: fixed(unranked.length) };
  say(
    byId("extent"),
    ends && fill(words.ends, { total: fixed(count), count: fixed(ends) }),
    unranked.length < leftOut && fill(words.someUnranked, some),
  );
  if (byId("period")) {
    byId("ranking-period").textContent = period.label;
    showTitle(period);
    showSheet(period);
  }
  showLevers(showWhatIf);
  showWhatIf();
  showProfile();
}

function startRanking() {
  const on = (id, event, act) => byId(id)?.addEventListener(event, act);
  const options = periods.map((period, n) => new Option(period.label, n, false, n === data.shown));
  byId("period")?.append(...options.reverse());
  // Until the reader picks an entity, the profile is that of the period's leader.
  let picked = null;
  on("list", "click", (event) => event.target.closest("tbody") && (picked = state.chosen));
  on("period", "change", ({ target }) => {
    // The sections above change their height, which must not move what is being read.
    const reading = ["entity", "ranking"].map(byId).find((one) => !one.hidden && one.getBoundingClientRect().top < innerHeight / 2);
    const top = reading?.getBoundingClientRect().top;
    if (picked === null && !state.query) state.chosen = periods[target.value].id[0];
    showPeriod(periods[target.value]);
    enliven();
    if (reading) scrollBy(0, reading.getBoundingClientRect().top - top);
  });
  on("search", "input", ({ target }) => {
    state.query = target.value.trim();
    if (state.query) picked = search(state.query, state.period)[0] ?? null;
    state.chosen = state.query ? picked : (picked ?? state.period.id[0]);
    listRows();
    turnTo(0);
    showProfile();
  });
  on("compare", "input", ({ target }) => {
    const found = target.value.trim() ? search(target.value, state.period).filter((id) => id !== state.chosen) : [];
    state.rival = found[0] ?? null;
    byId("rivals").replaceChildren(...found.slice(0, 12).map((id) => new Option("", nameOf(id))));
    showProfile();
  });
  for (const id of ["since", "until"]) on(id, "change", () => offerMoves(Number(byId("until").value), Number(byId("since").value)));
  on("reset", "click", () => {
    factors.clear();
    showWhatIf();
  });
  on("first", "click", () => turnTo(0));
  on("previous", "click", () => turnTo(state.start - pageLength()));
  on("next", "click", () => turnTo(state.start + pageLength()));
  on("last", "click", () => turnTo(listed.length - 1));
  addEventListener("beforeprint", () => {
    showRows(0, listed.length <= 300 ? 300 : 100);
    byId("what-if").open ||= Boolean(whatIf);
  });
  addEventListener("afterprint", () => turnTo(state.start));
  byId("unscripted").remove();
  state.chosen = state.period.id[0];
  showPeriod(state.period);
}

document.body.className = "";
if (periods.length) startRanking();
enliven();
addEventListener("beforeprint", () => fitCharts(true));
addEventListener("afterprint", () => fitCharts(false));
