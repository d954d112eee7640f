// Sliders on the weights of a linear index, and the ranking that they give.
const factors = new Map(); // by pillar name or line number; only those that are not 1
const keyOf = (lever) => lever.name ?? lever.line;
let whatIf = null; // scores and ranks in the order of the period's rows, while a slider is moved
let sliders = [];

// Each line's multiplier. Siblings keep their total weight, so raising one lowers the others.
function multipliers(levers, above, found) {
  const factor = (lever) => factors.get(keyOf(lever)) ?? 1;
  const total = sum(levers.map((lever) => lever.share * factor(lever))) / sum(levers.map((lever) => lever.share));
  for (const lever of levers) {
    const own = total > 0 ? factor(lever) / total : 0;
    lever.now = lever.share * own;
    if (lever.under) multipliers(lever.under, above * own, found);
    else found[lever.line] = above * own;
  }
  return found;
}

function reweigh() {
  const { profile, id } = state.period;
  whatIf = null;
  const by = profile?.levers && multipliers(profile.levers, 1, []);
  if (by && factors.size) {
    const score = id.map(() => profile.constant[0]);
    by.forEach((factor, n) => profile.lines[n].part.forEach((part, row) => (score[row] += factor * part)));
    const order = [...score.keys()].sort((a, b) => score[b] - score[a]);
    const rank = [];
    order.forEach((row, n) => (rank[row] = n && score[row] === score[order[n - 1]] ? rank[order[n - 1]] : n + 1));
    whatIf = { score, rank, order };
  }
  for (const { lever, label, input, output } of sliders) {
    const moved = factors.has(keyOf(lever));
    input.value = factors.get(keyOf(lever)) ?? 1;
    const before = make("span", { className: "before" }, moved ? `${percent(lever.share)} → ` : "");
    output.replaceChildren(before, percent(lever.now));
    label.classList.toggle("moved", moved);
  }
  byId("what-if-mark").hidden = !whatIf;
  byId("ranking").classList.toggle("what-if", Boolean(whatIf));
}

function showLevers(onChange) {
  const build = (levers) =>
    levers.map((lever) => {
      const input = make("input", { type: "range", min: 0, max: 3, step: 0.05 });
      input.disabled = !lever.share || levers.length === 1;
      input.oninput = () => {
        // Siblings share their weight, so the last of them keeps some.
        if (!input.valueAsNumber && levers.every((one) => one === lever || !one.share || factors.get(keyOf(one)) === 0)) input.value = input.step;
        if (input.valueAsNumber === 1) factors.delete(keyOf(lever));
        else factors.set(keyOf(lever), input.valueAsNumber);
        onChange();
      };
      const name = lever.name ?? data.lines[lever.line].name;
      input.setAttribute("aria-label", name);
      const output = make("span", { className: "n" });
      const label = make("label", {}, make("span", { title: name }, name), input, output);
      sliders.push({ lever, label, input, output });
      return lever.under ? make("div", { className: "branch" }, label, make("div", {}, ...build(lever.under))) : label;
    });
  const levers = state.period.profile?.levers;
  sliders = [];
  byId("what-if").hidden = !levers;
  byId("levers").replaceChildren(...build(levers ?? []));
}
