// The kinds of chart that have lines and bars. Each function takes a Chart of blocks.py, and gives
// the `type`, `data` and options for Chart.js, with a `height` in pixels, the callbacks of its
// `tooltip`, and any `legend` or `plugin`.

const LINE_COLOURS = [
  BLUE,
  ORANGE,
  "#2f855a",
  "#805ad5",
  "#b83280",
  "#00838f",
  "#8d6e00",
  "#52606d",
];
const MOST_LARGE_POINTS = 40;
// Pixels.
const AXIS_HEIGHT = 60;
const BAR_HEIGHT = 22;
const INTERVAL_HEIGHT = 19;

function lineChart({ kind, labels, series, axes, style, height, times }) {
  const ofRanks = kind === "ranks";
  const places = times?.length ? times : [...labels.keys()];
  const datasets = series.map(([label, values], position) => {
    const colour = LINE_COLOURS[position % LINE_COLOURS.length];
    return {
      label,
      data: values.map((y, step) => ({ x: places[step], y })),
      borderColor: colour,
      backgroundColor: colour,
      borderWidth: 1.8,
      pointRadius: labels.length > MOST_LARGE_POINTS ? 1 : 2.5,
      clip: false,
    };
  });
  const y = ofRanks ? rankAxis(axes[1], series) : numberAxis(axes[1], style);
  return {
    type: "line",
    height: height ?? 320,
    data: { datasets },
    interaction: NEAREST,
    scales: { x: timeAxis(axes[0], labels, places), y },
    legend: {
      display: series.length > 1,
      position: "bottom",
      labels: { boxWidth: 12, boxHeight: 2, generateLabels: clippedLegend },
    },
    tooltip: {
      title: ([item]) => labels[item.dataIndex],
      label: (item) => `${item.dataset.label}: ${styled(item.raw.y, ofRanks ? 0 : style)}`,
    },
  };
}

// An axis with the best rank at the top. It begins at 1 unless that would squeeze the lines.
function rankAxis(title, series) {
  const ranks = series.flatMap(([, values]) => values).filter(Boolean);
  const best = Math.min(...ranks);
  const worst = Math.max(...ranks);
  const axis = numberAxis(title, 0, { reverse: true, suggestedMax: Math.max(worst, best + 1) });
  if (best <= 1 + (worst - best) / 2) axis.min = 1;
  return axis;
}

function clippedLegend(chart) {
  const room = Math.min(chart.width * 0.38, 220);
  const items = Chart.defaults.plugins.legend.labels.generateLabels(chart);
  return items.map((item) => ({ ...item, text: clipped(chart.ctx, item.text, room) }));
}

// The first series gives the lengths of the bars, and the signs of the last give their colours.
function barChart({ labels, series, axes, style }) {
  const [name, lengths] = series[0];
  const [, signs] = series.at(-1);
  function textOf(bar) {
    const text = styled(lengths[bar], style);
    const hidesItsSign = signs[bar] < 0 && lengths[bar] >= 0;
    return hidesItsSign ? `${text} (−)` : text;
  }
  function writeValues(context, chart) {
    chart.getDatasetMeta(0).data.forEach(({ x, y, base }, bar) => {
      context.fillText(textOf(bar), Math.max(x, base) + 4, y);
    });
  }
  return {
    type: "bar",
    height: AXIS_HEIGHT + BAR_HEIGHT * labels.length,
    data: { labels, datasets: [{ data: lengths, backgroundColor: signs.map(colourOfSign) }] },
    indexAxis: "y",
    interaction: BY_ROW,
    layout: { padding: { right: 56 } }, // for the value of the longest bar
    scales: { x: numberAxis(axes[0], style), y: nameAxis(labels) },
    tooltip: { label: (item) => `${name}: ${textOf(item.dataIndex)}` },
    plugin: overlay(writeValues),
  };
}

function histogram({ series, axes }) {
  const [[, edges], [, counts]] = series;
  const [valueTitle, countTitle] = axes;
  const bars = counts.map((y, bin) => ({ x: (edges[bin] + edges[bin + 1]) / 2, y }));
  const range = { min: edges[0], max: edges.at(-1), offset: false, grid: { display: false } };
  const x = numberAxis(valueTitle, "any", range);
  x.ticks.includeBounds = false;
  const dataset = { data: bars, backgroundColor: BLUE, barPercentage: 0.92, categoryPercentage: 1 };
  const rangeOf = (bin) => `${significant(edges[bin])} … ${significant(edges[bin + 1])}`;
  return {
    type: "bar",
    height: 190,
    data: { datasets: [dataset] },
    interaction: BY_COLUMN,
    scales: { x, y: numberAxis(countTitle, 0) },
    tooltip: {
      title: ([item]) => `${valueTitle}: ${rangeOf(item.dataIndex)}`,
      label: (item) => `${countTitle}: ${fixed(item.raw.y)}`,
    },
  };
}

// The kept components are blue, and have their cumulative shares beside them.
function screePlot({ labels, series, axes, marked }) {
  const [[name, eigenvalues], [shareName, shares]] = series;
  const blueIfKept = (component, otherwise) => (component < marked.length ? BLUE : otherwise);
  const dataset = {
    data: eigenvalues,
    pointRadius: 4,
    borderWidth: 2,
    segment: { borderColor: (segment) => blueIfKept(segment.p1DataIndex, GREY) },
    clip: false,
    pointBackgroundColor: eigenvalues.map((_, component) => blueIfKept(component, "#fff")),
    pointBorderColor: eigenvalues.map((_, component) => blueIfKept(component, GREY)),
  };
  function writeShares(context, chart) {
    const points = chart.getDatasetMeta(0).data;
    const hasRoomForAll = chart.chartArea.width / eigenvalues.length > 40;
    context.fillStyle = BLUE;
    for (const component of hasRoomForAll ? marked : marked.slice(-1)) {
      const { x, y } = points[component];
      context.fillText(percent(shares[component]), x + 6, y - 9);
    }
  }
  const lastIsKept = marked.length === eigenvalues.length;
  return {
    type: "line",
    height: 260,
    data: { labels, datasets: [dataset] },
    interaction: BY_COLUMN,
    layout: { padding: { top: 14, right: lastIsKept ? 44 : 8 } },
    scales: { x: stepAxis(axes[0]), y: numberAxis(axes[1], "any", { beginAtZero: true }) },
    tooltip: {
      title: ([item]) => `${axes[0]} ${item.label}`,
      label: (item) => [
        `${name}: ${significant(item.raw)}`,
        `${shareName}: ${percent(shares[item.dataIndex])}`,
      ],
    },
    plugin: overlay(writeShares),
  };
}

// A dot for each entity's rank, on a bar from its low end to its high end.
function intervalChart({ labels, series, axes }) {
  const [[name, ranks], [, lows], [, highs]] = series;
  const dots = {
    type: "line",
    data: ranks,
    showLine: false,
    backgroundColor: BLUE,
    pointRadius: 4,
    clip: false,
  };
  const bars = {
    data: lows.map((low, entity) => [low, highs[entity]]),
    backgroundColor: GREY,
    barThickness: 6,
    borderRadius: 3,
    borderSkipped: false,
  };
  function label({ raw }) {
    return Array.isArray(raw) ? styled(raw) : `${name}: ${fixed(raw)}`;
  }
  return {
    type: "bar",
    height: AXIS_HEIGHT + INTERVAL_HEIGHT * labels.length,
    data: { labels, datasets: [dots, bars] },
    indexAxis: "y",
    interaction: BY_ROW,
    scales: { x: numberAxis(axes[0], 0, { min: 0 }), y: nameAxis(labels) },
    tooltip: { label },
  };
}
