// The entities and periods that the page holds, what the reader has chosen, and the search.
const { periods } = data;
const state = { period: periods[data.shown], chosen: null, rival: null, query: "", sorted: null, start: 0 };

const names = [];
for (const period of periods) {
  period.names.forEach((own, n) => (names[period.first + n] = own));
  period.rowOf = new Map(period.id.map((id, row) => [id, row]));
  period.reasonOf = new Map(period.unranked?.map(([id, n]) => [id, period.reasons[n]]));
  period.whole = period.id.length === period.count;
  period.label ||= period.when = words.thisRun;
}

// An entity's name in a sentence. A bare number is given with its column, or it would read as a rank.
function nameOf(id) {
  const [label, ...keys] = data.labelled ? names[id] : ["", ...names[id]];
  const key = keys.join(" / ");
  if (label && label !== key) return `${label} (${key})`;
  return /^\d+$/.test(key) ? `${data.heads.at(-1)} ${key}` : key;
}

// Why an entity has no rank in a period.
function absence(id, period) {
  const complete = period.whole && period.unranked.length === period.leftOut;
  const why = period.reasonOf.get(id) ?? (complete && words.noRow);
  return fill(why ? words.unranked : words.unlisted, { when: period.when, why });
}

const fold = (text) => text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "").replace(/[‘’]/g, "'").toLowerCase().trim();
let folded;

// The entities that match some words: exact names first, then beginnings, and then by rank.
function search(query, period) {
  folded ??= names.map((own, id) => [...own, nameOf(id)].map(fold));
  const wanted = fold(query);
  const each = wanted.split(/\s+/);
  const groups = data.columns.filter(([, , style]) => style === "text").map(([name]) => period[name]);
  const found = [];
  folded.forEach((texts, id) => {
    const row = period.rowOf.get(id);
    const all = [...texts, ...groups.map((column) => fold(column[row] ?? ""))].join(" ");
    if (!each.every((word) => all.includes(word))) return;
    const tests = [
      names[id].includes(query.trim()),
      texts.includes(wanted),
      texts.some((text) => text.startsWith(wanted)),
      texts.some((text) => text.includes(wanted)),
      true,
    ];
    found.push([tests.indexOf(true), row ?? period.id.length, id]);
  });
  return found.sort((a, b) => a[0] - b[0] || a[1] - b[1]).map(([, , id]) => id);
}
