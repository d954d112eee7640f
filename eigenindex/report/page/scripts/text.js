// Numbers and sentences in the page's language. This is the first of the scripts, which document.py
// joins into one. Text enters the page only as text nodes and never as HTML, so names stay text.

// contents.py chooses the data, and words.py gives the words.
const data = JSON.parse(document.getElementById("data").textContent);
const { words } = data;
const { lang } = document.documentElement;

const byId = (id) => document.getElementById(id);
const sum = (numbers) => numbers.reduce((total, number) => total + number, 0);

// Makes an element with some properties and children. A string among the children is text.
function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Puts facts into one of the `words`, in place of their names in braces.
const fill = (pattern, facts) => pattern.replace(/\{(\w+)\}/g, (_, name) => facts[name]);

// Sets an element to those of our own sentences that are not empty, and hides it if none is left.
// What stands between backticks is set as code.
function say(element, ...sentences) {
  const pieces = sentences.filter(Boolean).join(words.space).split("`");
  const nodes = pieces.map((piece, position) => (position % 2 ? make("code", {}, piece) : piece));
  element.replaceChildren(...nodes);
  element.hidden = !element.textContent;
}

// Making a formatter is slow, so each is kept, by its options.
const formatters = new Map();

// Writes a number with a true minus sign, or a dash if it has no value.
function format(value, options) {
  if (value == null || Number.isNaN(value)) return "–";
  const key = JSON.stringify(options);
  if (!formatters.has(key)) formatters.set(key, new Intl.NumberFormat(lang, options));
  const text = formatters.get(key).format(value);
  const roundsToZero = !/[1-9∞]/.test(text);
  if (roundsToZero) return text.replace(/^[-+]/, "");
  return text.replaceAll("-", "−");
}

// The options for so many decimals. Older browsers refuse more than 20.
function decimals(places) {
  const digits = Math.min(places, 20);
  return { minimumFractionDigits: digits, maximumFractionDigits: digits };
}

const fixed = (value, places = 0) => format(value, decimals(places));
const signed = (value, places = 0) => format(value, { ...decimals(places), signDisplay: "always" });
const percent = (share) => format(share, { ...decimals(1), style: "percent" });

// Writes a number of unknown size with so many digits, or with all before the point.
function significant(value, digits = 4) {
  if (Math.abs(value) >= 10 ** digits) return fixed(value);
  return format(value, { maximumSignificantDigits: digits });
}

// Writes a value in a style of blocks.py. A list begins with the ends of a range of ranks.
function styled(value, style) {
  if (value == null) return "";
  if (Array.isArray(value)) {
    const [low, high] = value;
    return low == null ? "" : `${fixed(low)}–${fixed(high)}`;
  }
  if (style === "text") return value;
  if (style === "percent") return percent(value);
  if (style === "any") return significant(value);
  return fixed(value, style);
}
