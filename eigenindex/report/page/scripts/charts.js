// Draws the kinds of chart that report/blocks.py declares.
const [BLUE, ORANGE, GREY, INK, FAINT] = ["#2a6496", "#c8641e", "#a9b2bc", "#1f2933", "#e4e8ec"];
const LINES = [BLUE, ORANGE, "#2f855a", "#805ad5", "#b83280", "#00838f", "#8d6e00", "#52606d"];
const ROW = 22;

Chart.defaults.font.family = getComputedStyle(document.body).fontFamily;
Object.assign(Chart.defaults, {
  animation: false,
  maintainAspectRatio: false,
  color: INK,
  borderColor: FAINT,
  locale: lang,
  devicePixelRatio: Math.max(devicePixelRatio, 2), // sharp in print too
});
Chart.defaults.plugins.legend.display = false;

const textWidth = (context, text) => context.measureText(text).width;

// A label no wider than so many pixels. Names often differ only at the end, so that stays.
function clipped(context, text, room) {
  context.font = `12px ${Chart.defaults.font.family}`;
  const letters = [...text];
  for (let n = letters.length - 1; n > 2 && textWidth(context, text) > room; n--) {
    const tail = Math.ceil(n / 4);
    text = `${letters.slice(0, n - tail).join("")}…${letters.slice(-tail).join("")}`;
  }
  return text;
}

function axis(text, style = "any", more = {}) {
  const callback = (value) =>
    style === "percent" ? format(value, { style, maximumFractionDigits: 2 }) : significant(value, 6);
  const ticks = { callback, maxRotation: 0, ...(style === 0 && { precision: 0 }) };
  return { type: "linear", title: { display: Boolean(text), text }, ticks, ...more };
}

const stepAxis = (text) => ({
  title: { display: Boolean(text), text },
  grid: { display: false },
  ticks: { maxRotation: 0, autoSkipPadding: 12 },
});

// Steps at their places in time. Those labels are shown that have room, from the last one back.
function timeAxis(text, labels, times) {
  const span = times.at(-1) - times[0];
  function afterBuildTicks(scale) {
    scale.ctx.font = `12px ${Chart.defaults.font.family}`;
    const widest = Math.max(...labels.map((label) => textWidth(scale.ctx, label)));
    const room = (span * (widest + 12)) / Math.max(scale.chart.width - 100, 1);
    const named = [times.at(-1)];
    for (const time of [...times].reverse()) {
      if (named[0] - time >= room) named.unshift(time);
    }
    scale.ticks = named.map((value) => ({ value }));
  }
  const ticks = { maxRotation: 0, autoSkip: false, callback: (time) => labels[times.indexOf(time)] };
  return { ...stepAxis(text), type: "linear", min: times[0], max: times.at(-1), afterBuildTicks, ticks };
}

function nameAxis(labels) {
  function callback(n) {
    return clipped(this.ctx, labels[n], this.chart.width * 0.36);
  }
  return { type: "category", grid: { display: false }, ticks: { autoSkip: false, callback } };
}

// A plugin that draws over a chart.
const overlay = (draw) => ({
  id: "overlay",
  afterDatasetsDraw(chart) {
    const { ctx } = chart;
    ctx.save();
    Object.assign(ctx, { font: `11px ${Chart.defaults.font.family}`, textBaseline: "middle", fillStyle: INK });
    draw(ctx, chart);
    ctx.restore();
  },
});

const NEAREST = { mode: "nearest", intersect: false };
const BY_ROW = { mode: "index", axis: "y", intersect: false };
const BY_COLUMN = { mode: "index", axis: "x", intersect: false };

function lines({ kind, labels, series, axes, style, height, times }) {
  const ranks = kind === "ranks";
  const places = times?.length ? times : [...labels.keys()];
  const datasets = series.map(([label, values], n) => {
    const colour = LINES[n % LINES.length];
    const pointRadius = labels.length > 40 ? 1 : 2.5;
    const points = values.map((y, step) => ({ x: places[step], y }));
    return { label, data: points, borderColor: colour, backgroundColor: colour, borderWidth: 1.8, pointRadius, clip: false };
  });
  const y = axis(axes[1], ranks ? 0 : style, { reverse: ranks });
  if (ranks) {
    const known = series.flatMap(([, values]) => values).filter(Boolean);
    const [best, worst] = [Math.min(...known), Math.max(...known)];
    y.suggestedMax = worst + (worst === best);
    if (best <= 1 + (worst - best) / 2) y.min = 1;
  }
  const generateLabels = (chart) =>
    Chart.defaults.plugins.legend.labels
      .generateLabels(chart)
      .map((item) => ({ ...item, text: clipped(chart.ctx, item.text, Math.min(chart.width * 0.38, 220)) }));
  return {
    type: "line",
    height: height ?? 320,
    data: { datasets },
    interaction: NEAREST,
    scales: { x: timeAxis(axes[0], labels, places), y },
    legend: { display: series.length > 1, position: "bottom", labels: { boxWidth: 12, boxHeight: 2, generateLabels } },
    tip: {
      title: ([item]) => labels[item.dataIndex],
      label: (item) => `${item.dataset.label}: ${styled(item.raw.y, ranks ? 0 : style)}`,
    },
  };
}

function bars({ labels, series, axes, style }) {
  const [[, sizes], [, signs]] = [series[0], series.at(-1)];
  const text = (n) => styled(sizes[n], style) + (signs[n] < 0 && sizes[n] >= 0 ? " (−)" : "");
  const backgroundColor = signs.map((sign) => (sign < 0 ? ORANGE : BLUE));
  return {
    type: "bar",
    height: 60 + ROW * labels.length,
    data: { labels, datasets: [{ data: sizes, backgroundColor }] },
    indexAxis: "y",
    interaction: BY_ROW,
    layout: { padding: { right: 56 } },
    scales: { x: axis(axes[0], style), y: nameAxis(labels) },
    tip: { label: (item) => `${series[0][0]}: ${text(item.dataIndex)}` },
    plugin: overlay((context, chart) =>
      chart.getDatasetMeta(0).data.forEach((bar, n) => context.fillText(text(n), Math.max(bar.x, bar.base) + 4, bar.y)),
    ),
  };
}

function histogram({ series: [[, edges], [, counts]], axes }) {
  const points = counts.map((y, n) => ({ x: (edges[n] + edges[n + 1]) / 2, y }));
  const x = axis(axes[0], "any", { min: edges[0], max: edges.at(-1), offset: false, grid: { display: false } });
  x.ticks.includeBounds = false;
  return {
    type: "bar",
    height: 190,
    data: { datasets: [{ data: points, backgroundColor: BLUE, barPercentage: 0.92, categoryPercentage: 1 }] },
    interaction: BY_COLUMN,
    scales: { x, y: axis(axes[1], 0) },
    tip: {
      title: ([{ dataIndex: n }]) => `${axes[0]}: ${significant(edges[n])} … ${significant(edges[n + 1])}`,
      label: (item) => `${axes[1]}: ${fixed(item.raw.y)}`,
    },
  };
}

function scree({ labels, series: [[name, values], [shareName, shares]], axes, marked }) {
  const colours = (other) => values.map((_, n) => (n < marked.length ? BLUE : other));
  const segment = { borderColor: (piece) => (piece.p1DataIndex < marked.length ? BLUE : GREY) };
  const line = { data: values, pointRadius: 4, borderWidth: 2, segment, clip: false };
  return {
    type: "line",
    height: 260,
    data: { labels, datasets: [{ ...line, pointBackgroundColor: colours("#fff"), pointBorderColor: colours(GREY) }] },
    interaction: BY_COLUMN,
    layout: { padding: { top: 14, right: marked.length === values.length ? 44 : 8 } },
    scales: { x: stepAxis(axes[0]), y: axis(axes[1], "any", { beginAtZero: true }) },
    tip: {
      title: ([item]) => `${axes[0]} ${item.label}`,
      label: ({ raw, dataIndex }) => [`${name}: ${significant(raw)}`, `${shareName}: ${percent(shares[dataIndex])}`],
    },
    plugin: overlay((context, chart) => {
      const points = chart.getDatasetMeta(0).data;
      const roomy = chart.chartArea.width / values.length > 40;
      context.fillStyle = BLUE;
      for (const n of roomy ? marked : marked.slice(-1)) context.fillText(percent(shares[n]), points[n].x + 6, points[n].y - 9);
    }),
  };
}

function intervals({ labels, series: [[name, ranks], [, lows], [, highs]], axes }) {
  const spans = lows.map((low, n) => [low, highs[n]]);
  const dots = { type: "line", data: ranks, showLine: false, backgroundColor: BLUE, pointRadius: 4, clip: false };
  const ranges = { data: spans, backgroundColor: GREY, barThickness: 6, borderRadius: 3, borderSkipped: false };
  return {
    type: "bar",
    height: 60 + 19 * labels.length,
    data: { labels, datasets: [dots, ranges] },
    indexAxis: "y",
    interaction: BY_ROW,
    scales: { x: axis(axes[0], 0, { min: 0 }), y: nameAxis(labels) },
    tip: { label: (item) => (item.datasetIndex ? styled(item.raw) : `${name}: ${fixed(item.raw)}`) },
  };
}

function biplot({ labels, series: [[xName, xs], [yName, ys]], axes, marked, arrows }) {
  // The arrows share one arbitrary scale, so only their directions and relative lengths count.
  const reach = (values) => values.map(Math.abs).sort((a, b) => a - b)[Math.floor(0.99 * (values.length - 1))];
  const longest = Math.max(1e-12, ...arrows.flatMap(([, x, y]) => [Math.abs(x), Math.abs(y)]));
  const [across, up] = [xs, ys].map((values) => (0.9 * reach(values)) / longest);
  const tips = arrows.map(([name, x, y]) => ({ name, x: x * across, y: y * up }));
  const few = xs.length <= 300;
  const points = xs.map((x, n) => ({ name: labels[n], x, y: ys[n] }));
  const grid = { color: ({ tick }) => (tick?.value === 0 ? GREY : FAINT) };
  const datasets = [
    { data: points, backgroundColor: BLUE + (few ? "c0" : "55"), borderWidth: 0, pointRadius: few ? 3.5 : 2 },
    { data: tips, backgroundColor: ORANGE, pointRadius: 0 },
  ];
  const plugin = overlay((context, chart) => {
    const [spots, ends] = [0, 1].map((n) => chart.getDatasetMeta(n).data);
    const [x0, y0] = [chart.scales.x, chart.scales.y].map((scale) => scale.getPixelForValue(0));
    const { chartArea: area } = chart;
    const taken = [];
    const label = (name, { x, y }, colour, shifts) => {
      const text = clipped(context, name, Math.min(area.width / 2.5, 200));
      const width = textWidth(context, text);
      const sides = x >= x0 ? [x + 6, x - 6 - width] : [x - 6 - width, x + 6];
      const spot = sides
        .flatMap((left) => shifts.map((shift) => ({ left, right: left + width, y: y + shift })))
        .filter((one) => one.left >= area.left && one.right <= area.right && one.y > area.top && one.y < area.bottom)
        .find((one) => taken.every((t) => Math.abs(t.y - one.y) >= 13 || t.right < one.left || one.right < t.left));
      if (!spot) return;
      taken.push(spot);
      Object.assign(context, { fillStyle: colour, strokeStyle: "#ffffffcc", lineWidth: 3, lineJoin: "round" });
      context.strokeText(text, spot.left, spot.y);
      context.fillText(text, spot.left, spot.y);
    };
    context.strokeStyle = ORANGE;
    context.beginPath();
    for (const { x, y } of ends) {
      const angle = Math.atan2(y - y0, x - x0);
      const barb = (turn) => [x - 7 * Math.cos(angle + turn), y - 7 * Math.sin(angle + turn)];
      for (const start of [[x0, y0], barb(0.4), barb(-0.4)]) {
        context.moveTo(...start);
        context.lineTo(x, y);
      }
    }
    context.stroke();
    ends.forEach((end, n) => label(tips[n].name, end, "#9c4a12", [0, -13, 13]));
    for (const n of marked) label(labels[n], spots[n], INK, [0]);
  });
  return {
    type: "scatter",
    height: 440,
    data: { datasets },
    interaction: NEAREST,
    scales: { x: axis(axes[0], "any", { grid, grace: "5%" }), y: axis(axes[1], "any", { grid }) },
    tip: {
      title: (items) => items.slice(0, 3).map((item) => item.raw.name),
      label: ({ raw, datasetIndex }) => (datasetIndex ? "" : `${xName} ${significant(raw.x)}, ${yName} ${significant(raw.y)}`),
    },
    plugin,
  };
}

// A table of coloured cells, which on a narrow screen scrolls beside its names.
function heatMap(holder, { title, labels, series, style, limits }) {
  const reach = Math.max(...limits.map(Math.abs));
  const dense = labels.length > 16;
  const turned = dense || (labels.length > 5 && labels.some((label) => label.length > 7));
  const columns = [["", "name"], ...labels.map((label) => [make("span", {}, label), "n"])];
  const table = makeTable(columns, series.map(([name, values]) => [name, ...values.map((x) => (dense ? "" : styled(x, style)))]));
  const readout = make("p", { className: "note readout", ariaLive: "polite" });
  series.forEach(([name, values], row) =>
    values.forEach((value, column) => {
      const cell = table.tBodies[0].rows[row].cells[column + 1];
      const depth = Math.min(Math.abs(value ?? 0) / reach, 1);
      cell.style.background = (value < 0 ? ORANGE : BLUE) + Math.round(255 * depth).toString(16).padStart(2, "0");
      if (depth > 0.7) cell.style.color = "#fff";
      cell.title = `${name} × ${labels[column]}: ${styled(value, style)}`;
    }),
  );
  table.onpointerover = table.onclick = ({ target }) => (readout.textContent = target.title);
  table.className = `heat${dense ? " dense" : ""}${turned ? " turned" : ""}`;
  table.setAttribute("aria-label", title);
  holder.replaceChildren(make("div", { className: "scroll" }, dense ? table : sortable(table)), readout);
}

const KINDS = { line: lines, ranks: lines, bar: bars, weights: bars, histogram, scree, intervals, biplot };

function drawChart(holder, chart) {
  if (chart.kind === "heat_map") return heatMap(holder, chart);
  const { type, height, data: content, tip, legend = {}, plugin, ...options } = KINDS[chart.kind](chart);
  const canvas = make("canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", chart.title);
  holder.className = "chart";
  holder.style.height = `${height}px`;
  holder.replaceChildren(canvas);
  options.plugins = { legend, tooltip: { callbacks: tip, displayColors: Boolean(legend.display) } };
  new Chart(canvas, { type, data: content, options, plugins: plugin ? [plugin] : [] });
}

// Frees the charts that have left the page, and draws those that have come into it.
function refreshCharts() {
  for (const chart of Object.values(Chart.instances)) {
    const { canvas } = chart;
    if (canvas.isConnected) continue;
    chart.destroy();
    canvas.remove();
  }
  for (const holder of document.querySelectorAll("[data-chart]:empty")) drawChart(holder, JSON.parse(holder.dataset.chart));
}

// A canvas is not laid out anew for paper, so it is told the width beforehand.
function fitCharts(printing) {
  for (const chart of Object.values(Chart.instances)) {
    const holder = chart.canvas.parentNode;
    chart.options.responsive = !printing;
    if (printing) chart.resize(holder.closest(".pair") ? 310 : 670, holder.clientHeight);
    else chart.resize();
  }
}
