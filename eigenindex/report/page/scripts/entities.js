// The periods and entities that the page holds, what the reader has chosen, and the search.
//
// A period has a list for each column, in the order of its ranking (see rankings.py), and a *row*
// is a position in those lists. An entity has one *id* in all periods. In an index without periods,
// earlier runs stand in their place, and are marked as `past`.

const { periods } = data;

const state = {
  period: periods[data.shown],
  chosen: null, // the id of the entity in the profile
  rival: null, // and of the one that it is compared with
  query: "",
  sorting: null,
  start: 0, // the first row on the ranking's current page
};

// By id: any label, and then the keys.
const names = [];
for (const period of periods) {
  period.names.forEach((entityNames, offset) => {
    names[period.first + offset] = entityNames;
  });
  period.rowOf = new Map(period.id.map((id, row) => [id, row]));
  period.reasonOf = new Map(period.unranked?.map(([id, reason]) => [id, period.reasons[reason]]));
  period.whole = period.id.length === period.count;
  if (!period.label) period.label = period.when = words.thisRun;
}

// An entity's name in a sentence. A bare number comes after its column, or it would read as a rank.
function nameOf(id) {
  const keys = [...names[id]];
  const label = data.labelled ? keys.shift() : "";
  const key = keys.join(" / ");
  if (label && label !== key) return `${label} (${key})`;
  if (/^\d+$/.test(key)) return `${data.heads.at(-1)} ${key}`;
  return key;
}

// Says why an entity has no rank in a period, as far as the page knows.
function whyAbsent(id, period) {
  const { when } = period;
  const why = period.reasonOf.get(id);
  if (why) return fill(words.unranked, { when, why });
  const holdsEveryRow = period.whole && period.unranked.length === period.leftOut;
  if (holdsEveryRow) return fill(words.unranked, { when, why: words.noRow });
  return fill(words.unlisted, { when });
}

// Text for searching: without accents, letter case or curly apostrophes.
function fold(text) {
  const withoutAccents = text.normalize("NFKD").replace(/[\u0300-\u036f]/g, "");
  return withoutAccents.replace(/[‘’]/g, "'").toLowerCase().trim();
}

// By id. It is made at the first search, since a page may hold many names.
let foldedNames;

// How well an entity's own names match a query. 0 is best.
function looseness(id, query, foldedQuery) {
  const texts = foldedNames[id];
  if (names[id].includes(query.trim())) return 0;
  if (texts.includes(foldedQuery)) return 1;
  if (texts.some((text) => text.startsWith(foldedQuery))) return 2;
  if (texts.some((text) => text.includes(foldedQuery))) return 3;
  return 4;
}

// Gives the ids of the entities with every word of a query in their names, grade or peer group.
// The closest matches come first, and equally close ones by rank.
function search(query, period) {
  foldedNames ??= names.map((entityNames, id) => [...entityNames, nameOf(id)].map(fold));
  const foldedQuery = fold(query);
  const queryWords = foldedQuery.split(/\s+/);
  const textColumns = data.columns.filter(([, , style]) => style === "text");
  const matches = [];
  foldedNames.forEach((texts, id) => {
    const row = period.rowOf.get(id);
    const groups = textColumns.map(([name]) => fold(period[name][row] ?? ""));
    const searched = [...texts, ...groups].join(" ");
    if (!queryWords.every((word) => searched.includes(word))) return;
    matches.push({
      id,
      looseness: looseness(id, query, foldedQuery),
      row: row ?? period.id.length,
    });
  });
  matches.sort((first, second) => first.looseness - second.looseness || first.row - second.row);
  return matches.map((match) => match.id);
}
