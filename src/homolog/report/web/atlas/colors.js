// Colours for a column of values, and the keys that explain them.

// Okabe and Ito's colours, which the colour-blind can tell apart, and some more.
const GROUP_COLORS = ["#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#5b3c9b", "#b8ab1f", "#20242e", "#8c564b"];
const NUMBER_RAMP = ["#e8c62b", "#5ec962", "#21918c", "#3b528b", "#440154"];
const NO_VALUE = "#c3c7d1";

const shortNumber = (value) => String(Number(value.toPrecision(3))).replace("-", "−");
const extent = (values) => values.reduce(([low, high], v) => [Math.min(low, v), Math.max(high, v)], [Infinity, -Infinity]);

function swatch(background, className = "") {
  const made = element("i", { className });
  made.style.background = background;
  return made;
}

function rampKey(ramp, low, high) {
  return element("span", {}, low, swatch(`linear-gradient(to right, ${ramp.join()})`, "ramp"), high);
}

/** A colour for each value, of which some may be null, and the elements of their key. */
function columnColors(values) {
  const known = values.filter((value) => value !== null);
  const blank = known.length < values.length ? [element("span", {}, swatch(NO_VALUE), "no value")] : [];
  const groups = [...new Set(known)].sort((a, b) => String(a).localeCompare(String(b), "en", { numeric: true }));
  const areCodes = groups.length <= Math.min(6, known.length / 2) && known.every(Number.isInteger);
  if (typeof known[0] === "number" && !areCodes) {
    const [low, high] = extent(known);
    const color = (value) => `rgb(${rampColors([(value - low) / (high - low || 1)], NUMBER_RAMP).join()})`;
    const colors = values.map((value) => (value === null ? NO_VALUE : color(value)));
    return { colors, key: [rampKey(NUMBER_RAMP, shortNumber(low), shortNumber(high)), ...blank] };
  }
  const palette = new Map(groups.map((group, i) => [group, GROUP_COLORS[i] ?? `hsl(${(137.5 * i) % 360} 55% 50%)`]));
  const key = groups.slice(0, 40).map((group) => element("span", {}, swatch(palette.get(group)), String(group)));
  return { colors: values.map((value) => palette.get(value) ?? NO_VALUE), key: [...key, ...blank] };
}
