// The biplot: entities as points on two components, and the indicators' loadings as arrows.

const MOST_SOLID_POINTS = 300;
const DARK_ORANGE = "#9c4a12";
const NAME_HEIGHT = 13; // pixels

// Gives the options for Chart.js, as the functions of chart_kinds.js do.
function biplot({ labels, series, axes, marked, arrows }) {
  const [[xName, xs], [yName, ys]] = series;
  const points = xs.map((x, entity) => ({ name: labels[entity], x, y: ys[entity] }));
  const tips = arrowTips(arrows, xs, ys);
  // Many points are smaller and paler, so that it shows where they crowd.
  let pointStyle = { backgroundColor: `${BLUE}c0`, pointRadius: 3.5 };
  if (points.length > MOST_SOLID_POINTS)
    pointStyle = { backgroundColor: `${BLUE}55`, pointRadius: 2 };
  const datasets = [
    { data: points, borderWidth: 0, ...pointStyle },
    { data: tips, backgroundColor: ORANGE, pointRadius: 0 },
  ];
  const grid = { color: ({ tick }) => (tick?.value === 0 ? GREY : FAINT) };

  function drawArrowsAndNames(context, chart) {
    const drawnPoints = chart.getDatasetMeta(0).data;
    const drawnTips = chart.getDatasetMeta(1).data;
    const origin = { x: chart.scales.x.getPixelForValue(0), y: chart.scales.y.getPixelForValue(0) };
    drawArrows(context, origin, drawnTips);
    const writeName = nameWriter(context, chart.chartArea, origin);
    drawnTips.forEach((tip, arrow) => {
      writeName(tips[arrow].name, tip, DARK_ORANGE, [0, -NAME_HEIGHT, NAME_HEIGHT]);
    });
    for (const entity of marked) writeName(labels[entity], drawnPoints[entity], INK, [0]);
  }
  function label({ raw, datasetIndex }) {
    const isArrow = datasetIndex === 1;
    return isArrow ? "" : `${xName} ${significant(raw.x)}, ${yName} ${significant(raw.y)}`;
  }
  return {
    type: "scatter",
    height: 440,
    data: { datasets },
    interaction: NEAREST,
    scales: {
      x: numberAxis(axes[0], "any", { grid, grace: "5%" }),
      y: numberAxis(axes[1], "any", { grid }),
    },
    tooltip: { title: (items) => items.slice(0, 3).map((item) => item.raw.name), label },
    plugin: overlay(drawArrowsAndNames),
  };
}

// Scales the arrows to stay within the cloud of points, leaving aside its outermost hundredth.
// The scale is arbitrary, so only their directions and relative lengths count.
function arrowTips(arrows, xs, ys) {
  const longest = Math.max(1e-12, ...arrows.flatMap(([, x, y]) => [Math.abs(x), Math.abs(y)]));
  function scaleFor(scores) {
    const distances = scores.map(Math.abs).sort((first, second) => first - second);
    return (0.9 * distances[Math.floor(0.99 * (distances.length - 1))]) / longest;
  }
  const xScale = scaleFor(xs);
  const yScale = scaleFor(ys);
  return arrows.map(([name, x, y]) => ({ name, x: x * xScale, y: y * yScale }));
}

function drawArrows(context, origin, tips) {
  context.strokeStyle = ORANGE;
  context.beginPath();
  for (const { x, y } of tips) {
    const angle = Math.atan2(y - origin.y, x - origin.x);
    const barb = (turn) => ({
      x: x - 7 * Math.cos(angle + turn),
      y: y - 7 * Math.sin(angle + turn),
    });
    for (const start of [origin, barb(0.4), barb(-0.4)]) {
      context.moveTo(start.x, start.y);
      context.lineTo(x, y);
    }
  }
  context.stroke();
}

// Gives a function that writes a name beside a point, where no earlier name is. It tries the side
// away from the origin first, at each of some vertical `shifts`, and gives up if nothing is free.
function nameWriter(context, area, origin) {
  const taken = [];
  const isInside = ({ left, right, y }) =>
    left >= area.left && right <= area.right && y > area.top && y < area.bottom;
  const areApart = (box, other) =>
    Math.abs(other.y - box.y) >= NAME_HEIGHT || other.right < box.left || box.right < other.left;
  const isFree = (box) => isInside(box) && taken.every((other) => areApart(box, other));

  return function writeName(name, { x, y }, colour, shifts) {
    const text = clipped(context, name, Math.min(area.width / 2.5, 200));
    const width = textWidth(context, text);
    const lefts = [x + 6, x - 6 - width];
    if (x < origin.x) lefts.reverse();
    const boxesAt = (left) => shifts.map((shift) => ({ left, right: left + width, y: y + shift }));
    const box = lefts.flatMap(boxesAt).find(isFree);
    if (!box) return;
    taken.push(box);
    // A white outline keeps the name legible over points and arrows.
    const outline = { strokeStyle: "#ffffffcc", lineWidth: 3, lineJoin: "round" };
    Object.assign(context, { fillStyle: colour, ...outline });
    context.strokeText(text, box.left, box.y);
    context.fillText(text, box.left, box.y);
  };
}
