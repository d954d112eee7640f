// Sliders on the weights of a linear index, and the ranking that they give. levers.py says why.
//
// A *lever* is a pillar, or a line of the profile. The new score is a sum of *terms*, each of which
// is a `line` and the number of `times` that its published contribution counts.

// What each moved slider multiplies its weight by, by pillar name or line number.
const factors = new Map();
const keyOf = (lever) => lever.name ?? lever.line;
const factorOf = (lever) => factors.get(keyOf(lever)) ?? 1;

// While a slider is moved: the `score` and `rank` of each row, and the rows in their new `order`.
let whatIf = null;
let sliders = [];

// Of the periods that share a model, only one has its covariances.
function covariances() {
  const hasThem = (period) => period.profile?.covariance;
  return [state.period, ...periods].find(hasThem).profile.covariance;
}

const scaled = (terms, scale) => terms.map(({ line, times }) => ({ line, times: times * scale }));

function varianceOf(terms, covariance) {
  const withAll = (term) =>
    sum(terms.map((other) => other.times * covariance[term.line][other.line]));
  return sum(terms.map((term) => term.times * withAll(term)));
}

// Scales some terms so that their sum has the variance that it had when published.
function withPublishedVariance(terms) {
  const covariance = covariances();
  const variance = varianceOf(terms, covariance);
  if (!(variance > 0)) return terms;
  const published = terms.map(({ line }) => ({ line, times: 1 }));
  return scaled(terms, Math.sqrt(varianceOf(published, covariance) / variance));
}

// Gives the terms under some sibling levers, and notes each lever's `currentShare` for its slider.
// Siblings keep their total weight, so raising one lowers the others.
function termsUnder(levers, scaling) {
  const publishedTotal = sum(levers.map((lever) => lever.share));
  const meanFactor = sum(levers.map((lever) => lever.share * factorOf(lever))) / publishedTotal;
  return levers.flatMap((lever) => {
    const change = meanFactor > 0 ? factorOf(lever) / meanFactor : 0;
    lever.currentShare = lever.share * change;
    if (!lever.under) return [{ line: lever.line, times: change }];
    let terms = termsUnder(lever.under, scaling);
    if (scaling.pillars) terms = withPublishedVariance(terms);
    return scaled(terms, change);
  });
}

// Gives the score of each of a period's rows under some terms, on the index's scale.
function scoresUnder(terms, period) {
  const { scaling, lines } = period.profile;
  let [constant] = period.profile.constant;
  if (scaling.score === "sd") {
    terms = withPublishedVariance(terms);
    // The mean score stays too.
    constant += sum(terms.map(({ line, times }) => (1 - times) * scaling.means[line]));
  }
  const scoreOf = (row) =>
    constant + sum(terms.map(({ line, times }) => times * lines[line].part[row]));
  const scores = [...period.id.keys()].map(scoreOf);
  if (scaling.score !== "range") return scores;
  const lowest = Math.min(...scores);
  const range = Math.max(...scores) - lowest || 1;
  return scores.map((score) => (100 * (score - lowest)) / range);
}

// Ranks some scores as a run does: the highest is 1, and ties share the best rank.
function rankingOf(score) {
  const order = [...score.keys()].sort((first, second) => score[second] - score[first]);
  const rank = [];
  order.forEach((row, position) => {
    const above = order[position - 1];
    rank[row] = score[row] === score[above] ? rank[above] : position + 1;
  });
  return { score, rank, order };
}

// Works out `whatIf` for the chosen period from the `factors`, and sets the sliders to them.
function reweigh() {
  const { profile } = state.period;
  whatIf = null;
  if (profile?.levers) {
    const terms = termsUnder(profile.levers, profile.scaling);
    if (factors.size) whatIf = rankingOf(scoresUnder(terms, state.period));
  }
  sliders.forEach(updateSlider);
  byId("what-if-mark").hidden = !whatIf;
  byId("ranking").classList.toggle("what-if", Boolean(whatIf));
}

function updateSlider({ lever, label, input, output }) {
  const moved = factors.has(keyOf(lever));
  input.value = factorOf(lever);
  const before = make("span", { className: "before" }, moved ? `${percent(lever.share)} → ` : "");
  output.replaceChildren(before, percent(lever.currentShare));
  label.classList.toggle("moved", moved);
}

// Makes a lever's slider, with those of the levers under it, and adds them to `sliders`.
function makeSlider(lever, siblings, onChange) {
  const name = lever.name ?? data.lines[lever.line].name;
  const input = make("input", { type: "range", min: 0, max: 3, step: 0.05 });
  input.disabled = !lever.share || siblings.length === 1;
  input.setAttribute("aria-label", name);
  input.oninput = () => {
    // Siblings share their weight, so the last of them that has any must keep some.
    const anotherCounts = siblings.some(
      (other) => other !== lever && other.share && factorOf(other),
    );
    if (!input.valueAsNumber && !anotherCounts) input.value = input.step;
    if (input.valueAsNumber === 1) factors.delete(keyOf(lever));
    else factors.set(keyOf(lever), input.valueAsNumber);
    onChange();
  };
  const output = make("span", { className: "n" });
  const label = make("label", {}, make("span", { title: name }, name), input, output);
  sliders.push({ lever, label, input, output });
  if (!lever.under) return label;
  const below = lever.under.map((child) => makeSlider(child, lever.under, onChange));
  return make("div", { className: "branch" }, label, make("div", {}, ...below));
}

// Shows the sliders of the chosen period, if it has any. `onChange` is called when one is moved.
function showSliders(onChange) {
  const { profile } = state.period;
  const levers = profile?.levers ?? [];
  const limits = profile?.scaling?.limits ?? [];
  sliders = [];
  byId("what-if").hidden = !levers.length;
  say(byId("what-if-limits"), ...limits.map((name) => words[name]));
  byId("levers").replaceChildren(...levers.map((lever) => makeSlider(lever, levers, onChange)));
}
