// Sliders on the weights of a linear index, and the ranking that they give.
const factors = new Map(); // by pillar name or line number; only those that are not 1
const keyOf = (lever) => lever.name ?? lever.line;
let whatIf = null; // scores and ranks in the order of the period's rows, while a slider is moved
let sliders = [];

// One period's profile has the covariances for all that share its model.
const covariances = () => state.period.profile.covariance ?? periods.find((period) => period.profile?.covariance).profile.covariance;

// Some lines' multipliers, scaled so that their sum has the variance that it had when published.
function withSameVariance(terms) {
  const covariance = covariances();
  const variance = (size) => sum(terms.map((a) => size(a) * sum(terms.map((b) => size(b) * covariance[a.line][b.line]))));
  const now = variance((term) => term.times);
  const scale = now > 0 ? Math.sqrt(variance(() => 1) / now) : 1;
  return terms.map(({ line, times }) => ({ line, times: times * scale }));
}

// The multiplier of each line under some siblings. They keep their total weight, so raising one lowers the others.
function multipliers(levers, scaling) {
  const factor = (lever) => factors.get(keyOf(lever)) ?? 1;
  const total = sum(levers.map((lever) => lever.share * factor(lever))) / sum(levers.map((lever) => lever.share));
  return levers.flatMap((lever) => {
    const change = total > 0 ? factor(lever) / total : 0;
    lever.now = lever.share * change;
    if (!lever.under) return { line: lever.line, times: change };
    let terms = multipliers(lever.under, scaling);
    if (scaling.pillars) terms = withSameVariance(terms);
    return terms.map(({ line, times }) => ({ line, times: times * change }));
  });
}

// The scores under some multipliers, on the index's scale.
function scoresUnder(terms, { id, profile }) {
  const { scaling, lines } = profile;
  let constant = profile.constant[0];
  if (scaling.score === "sd") {
    terms = withSameVariance(terms);
    constant += sum(terms.map(({ line, times }) => (1 - times) * scaling.means[line]));
  }
  const scores = id.map((_, row) => constant + sum(terms.map(({ line, times }) => times * lines[line].part[row])));
  if (scaling.score !== "range") return scores;
  const lowest = Math.min(...scores);
  const range = Math.max(...scores) - lowest || 1;
  return scores.map((score) => (100 * (score - lowest)) / range);
}

function reweigh() {
  const { profile } = state.period;
  whatIf = null;
  const terms = profile?.levers && multipliers(profile.levers, profile.scaling);
  if (terms && factors.size) {
    const score = scoresUnder(terms, state.period);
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
  say(byId("what-if-limits"), ...(state.period.profile?.scaling?.limits ?? []).map((name) => words[name]));
  byId("levers").replaceChildren(...build(levers ?? []));
}
