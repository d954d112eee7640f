// Drawing the charts that blocks.py declares, into the elements that hold them as `data-chart`.

const CHART_KINDS = {
  line: lineChart,
  ranks: lineChart,
  bar: barChart,
  weights: barChart,
  histogram,
  scree: screePlot,
  intervals: intervalChart,
  biplot,
};

function drawChart(holder, chart) {
  if (chart.kind === "heat_map") {
    drawHeatMap(holder, chart);
    return;
  }
  const plan = CHART_KINDS[chart.kind](chart);
  const { type, height, data: chartData, tooltip, legend = {}, plugin, ...options } = plan;
  const canvas = make("canvas");
  canvas.setAttribute("role", "img");
  canvas.setAttribute("aria-label", chart.title);
  holder.className = "chart";
  holder.style.height = `${height}px`;
  holder.replaceChildren(canvas);
  const displayColors = Boolean(legend.display);
  options.plugins = { legend, tooltip: { callbacks: tooltip, displayColors } };
  new Chart(canvas, { type, data: chartData, options, plugins: plugin ? [plugin] : [] });
}

// A heat map with more columns has only colours in its cells.
const MOST_WRITTEN_COLUMNS = 16;
// Headings are turned on their side where there are more than this, and one is longer than this.
const MOST_UPRIGHT_HEADINGS = 5;
const LONGEST_UPRIGHT_HEADING = 7;

// A heat map is a table of coloured cells, so that on a narrow screen it scrolls beside its names.
function drawHeatMap(holder, { title, labels, series, style, limits }) {
  const dense = labels.length > MOST_WRITTEN_COLUMNS;
  const hasLongHeading = labels.some((label) => label.length > LONGEST_UPRIGHT_HEADING);
  const turned = dense || (labels.length > MOST_UPRIGHT_HEADINGS && hasLongHeading);
  const textOf = (value) => (dense ? "" : styled(value, style));
  const columns = [nameColumn(""), ...labels.map((label) => numberColumn(make("span", {}, label)))];
  const table = makeTable(
    columns,
    series.map(([name, values]) => [name, ...values.map(textOf)]),
  );

  const deepest = Math.max(...limits.map(Math.abs));
  series.forEach(([name, values], row) => {
    values.forEach((value, column) => {
      const cell = table.tBodies[0].rows[row].cells[column + 1];
      colourCell(cell, value, deepest);
      cell.title = `${name} × ${labels[column]}: ${styled(value, style)}`;
    });
  });

  // A touch screen shows no titles, so the cell that is pointed at is also spelled out below.
  const readout = make("p", { className: "note readout", ariaLive: "polite" });
  table.onpointerover = table.onclick = ({ target }) => {
    readout.textContent = target.title;
  };
  table.className = "heat";
  table.classList.toggle("dense", dense);
  table.classList.toggle("turned", turned);
  table.setAttribute("aria-label", title);
  if (!dense) sortable(table);
  holder.replaceChildren(make("div", { className: "scroll" }, table), readout);
}

function colourCell(cell, value, deepest) {
  const depth = Math.min(Math.abs(value ?? 0) / deepest, 1);
  const opacity = Math.round(255 * depth)
    .toString(16)
    .padStart(2, "0");
  cell.style.background = colourOfSign(value) + opacity;
  if (depth > 0.7) cell.style.color = "#fff";
}

// Frees the charts that have left the page, and draws those that have come into it.
function refreshCharts() {
  for (const chart of Object.values(Chart.instances)) {
    const { canvas } = chart;
    if (canvas.isConnected) continue;
    chart.destroy();
    canvas.remove();
  }
  for (const holder of document.querySelectorAll("[data-chart]:empty")) {
    drawChart(holder, JSON.parse(holder.dataset.chart));
  }
}

// The pixels across a printed page, and across each of two charts side by side.
const PRINTED_WIDTH = 670;
const PRINTED_PAIR_WIDTH = 310;

// A canvas is not laid out anew for paper, so it is told its width beforehand.
function fitChartsToPaper() {
  for (const chart of Object.values(Chart.instances)) {
    const holder = chart.canvas.parentNode;
    chart.options.responsive = false;
    chart.resize(holder.closest(".pair") ? PRINTED_PAIR_WIDTH : PRINTED_WIDTH, holder.clientHeight);
  }
}

function fitChartsToScreen() {
  for (const chart of Object.values(Chart.instances)) {
    chart.options.responsive = true;
    chart.resize();
  }
}
