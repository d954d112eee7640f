// The profile's table of indicators: each line's value and rank, its part of the score, and its
// share of what holds the entity back. A *line* is an indicator, or the lighter ones of a pillar.

// So few lines stay in the definition's order. More are sorted by their part of the score.
const MOST_UNSORTED_LINES = 12;
// A smaller constant is rounding.
const NEGLIGIBLE = 1e-9;

function lineName({ name, unit }) {
  const element = make("span", {}, name);
  if (unit) element.append(" ", make("small", {}, unit));
  return element;
}

// A line's value in a row, with a mark if it was filled or capped. A shared line has none.
function valueCell(line, row) {
  if (!line?.value || row === undefined) return "";
  const value = line.value[row];
  let text = words.missing;
  if (value !== null) text = line.levels?.[value] ?? significant(value, 6);
  const marks = ["filled", "capped"].filter((mark) => line[mark].includes(row));
  return make("span", {}, text, ...marks.map((mark) => make("small", {}, words[mark])));
}

function rankCell(line, row) {
  if (!line.rank || line.value[row] == null) return "";
  return fill(words.of, { rank: fixed(line.rank[row]), total: fixed(line.among) });
}

// Makes a bar for each of some values, from their common zero.
function makeBars(values) {
  const lowest = Math.min(0, ...values);
  const range = Math.max(0, ...values) - lowest || 1;
  return values.map((value) => {
    const bar = make("div", { className: value < 0 ? "down" : "" });
    bar.style.marginLeft = `${(100 * (Math.min(value, 0) - lowest)) / range}%`;
    bar.style.width = `${(100 * Math.abs(value)) / range}%`;
    return bar;
  });
}

function howPartsAddUp() {
  if (data.ofLogarithm) return words.logs;
  return data.additive ? words.sums : words.noSum;
}

// Gives the first entity's value in a list by row, less the second entity's if there is one.
// A part of a logarithm is null where it is minus infinity.
function leadIn(values, rows) {
  const [first, second = 0] = rows.map((row) => values[row] ?? -Infinity);
  return first - second;
}

// The rows below the lines: any constant, and the total.
function totalRows(parts, rows) {
  const { profile, score } = state.period;
  const blanks = rows.flatMap(() => ["", ""]);
  const totalRow = (name, value) => [name, ...blanks, signed(value, data.partPlaces), ""];
  const total = totalRow(words.total, data.ofLogarithm ? sum(parts) : leadIn(score, rows));
  // Where all entities have the same constant, it is held once.
  const isShared = profile.constant.length === 1;
  const constant = leadIn(profile.constant, isShared ? rows.map(() => 0) : rows);
  if (Math.abs(constant) > NEGLIGIBLE) return [totalRow(words.constant, constant), total];
  return [total];
}

function showIndicators(rows) {
  const { profile, label } = state.period;
  const lines = profile?.lines;
  // A period without a profile had no room for one, and a note says how to get it.
  const lacksInputs = !data.inputs || Boolean(profile && !lines);
  byId("parts").hidden = lacksInputs || noneIsRanked(rows);
  if (!lines || byId("parts").hidden) {
    setTable("parts", null);
    setNote("parts", fill(words.noProfile, { period: label }));
    return;
  }
  const comparing = rows.length > 1;
  const figures = rows.flatMap(() => [numberColumn(words.value), numberColumn(words.rank)]);
  const columns = [nameColumn(words.indicator), ...figures];
  const body = lines.map((line, position) => {
    const cells = rows.flatMap((row) => [valueCell(line, row), rankCell(line, row)]);
    return [lineName(data.lines[position]), ...cells];
  });
  const order = [...lines.keys()];
  const notes = [words.values, howPartsAddUp(), data.reshaped];
  let foot = [];
  let groups = nameGroups(rows);

  if (data.additive && !rows.includes(undefined)) {
    const parts = lines.map((line) => leadIn(line.part, rows));
    const bars = makeBars(parts.map((part) => (Number.isFinite(part) ? part : 0)));
    columns.push(numberColumn(comparing ? words.difference : words.contribution), BARS_COLUMN);
    body.forEach((cells, line) => cells.push(signed(parts[line], data.partPlaces), bars[line]));
    foot = totalRows(parts, rows);
    groups = nameGroups(rows, { title: "", span: 2 });
    if (lines.length > MOST_UNSORTED_LINES) {
      order.sort((first, second) => parts[second] - parts[first] || 0);
    }
    if (comparing) notes.push(words.differences);
  }

  if (!comparing && lines[0].obstacle) {
    const [row] = rows;
    columns.push(numberColumn(words.obstacle));
    body.forEach((cells, line) => {
      const thousandths = lines[line].obstacle[row] ?? NaN;
      cells.push(percent(thousandths / 1000));
    });
    foot.forEach((cells) => cells.push(""));
    notes.push(words.obstacles);
  }

  setTable(
    "parts",
    makeTable(
      columns,
      order.map((line) => body[line]),
      { foot, groups },
    ),
  );
  setNote("parts", ...notes);
}
