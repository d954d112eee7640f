// What all the charts share: colours, defaults for Chart.js, axes, and drawing over a chart.

const BLUE = "#2a6496";
const ORANGE = "#c8641e";
const GREY = "#a9b2bc";
const INK = "#1f2933";
const FAINT = "#e4e8ec";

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

const LABEL_FONT = `12px ${Chart.defaults.font.family}`;
const OVERLAY_FONT = `11px ${Chart.defaults.font.family}`;

// Which values a tooltip is about.
const NEAREST = { mode: "nearest", intersect: false };
const BY_ROW = { mode: "index", axis: "y", intersect: false };
const BY_COLUMN = { mode: "index", axis: "x", intersect: false };

const colourOfSign = (value) => (value < 0 ? ORANGE : BLUE);
const textWidth = (context, text) => context.measureText(text).width;

// Cuts a label to so many pixels. Names often differ only at the end, so the middle goes.
function clipped(context, text, room) {
  context.font = LABEL_FONT;
  const letters = [...text];
  for (let kept = letters.length - 1; kept > 2 && textWidth(context, text) > room; kept--) {
    const tail = Math.ceil(kept / 4);
    text = `${letters.slice(0, kept - tail).join("")}…${letters.slice(-tail).join("")}`;
  }
  return text;
}

const axisTitle = (text) => ({ display: Boolean(text), text });

// An axis of numbers in a style of blocks.py, with any further options of Chart.js.
function numberAxis(title, style = "any", options = {}) {
  function callback(value) {
    if (style === "percent") return format(value, { style, maximumFractionDigits: 2 });
    return significant(value, 6);
  }
  const ticks = { callback, maxRotation: 0 };
  if (style === 0) ticks.precision = 0;
  return { type: "linear", title: axisTitle(title), ticks, ...options };
}

// An axis of evenly spaced steps.
function stepAxis(title) {
  const ticks = { maxRotation: 0, autoSkipPadding: 12 };
  return { title: axisTitle(title), grid: { display: false }, ticks };
}

// An axis of steps at their places in time. Labels go where they have room, from the last back.
function timeAxis(title, labels, times) {
  const min = times[0];
  const max = times.at(-1);
  function afterBuildTicks(scale) {
    scale.ctx.font = LABEL_FONT;
    const widest = Math.max(...labels.map((label) => textWidth(scale.ctx, label)));
    // The other axis takes about 100 pixels, and labels keep 12 apart.
    const timePerLabel = ((max - min) * (widest + 12)) / Math.max(scale.chart.width - 100, 1);
    const labelled = [max];
    for (const time of [...times].reverse()) {
      if (labelled[0] - time >= timePerLabel) labelled.unshift(time);
    }
    scale.ticks = labelled.map((value) => ({ value }));
  }
  const callback = (time) => labels[times.indexOf(time)];
  const ticks = { maxRotation: 0, autoSkip: false, callback };
  return { ...stepAxis(title), type: "linear", min, max, afterBuildTicks, ticks };
}

// An axis with a name for each bar. The names may take about a third of the chart's width.
function nameAxis(labels) {
  function callback(position) {
    return clipped(this.ctx, labels[position], this.chart.width * 0.36);
  }
  return { type: "category", grid: { display: false }, ticks: { autoSkip: false, callback } };
}

// A plugin of Chart.js that calls `draw` with the canvas and the chart, once the data are drawn.
function overlay(draw) {
  function afterDatasetsDraw(chart) {
    const context = chart.ctx;
    context.save();
    Object.assign(context, { font: OVERLAY_FONT, textBaseline: "middle", fillStyle: INK });
    draw(context, chart);
    context.restore();
  }
  return { id: "overlay", afterDatasetsDraw };
}
