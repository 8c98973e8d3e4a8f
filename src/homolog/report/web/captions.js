// The words about a result: its shapes, its figures, its doubts and its legend.

/** `onPlace` is called with the side and the vertex of a place in a doubt, when that is clicked. */
function describe({ roles, matched, score, doubts }, stage, onPlace) {
  stage.sides.forEach(({ name, count, isCloud }, side) => {
    const texts = [roles[side], name, `${count.toLocaleString("en")} ${isCloud ? "points" : "vertices"}`];
    texts.forEach((text, line) => (stage.panes[side].firstElementChild.children[line].textContent = text));
  });
  const fact = (value, text) => element("span", {}, element("b", {}, value), ` ${text}`);
  // Both are rounded down, lest 99.97% pass for all, or a doubtful 0.497 for a half.
  byId("facts").replaceChildren(fact(`${Math.floor(1000 * matched) / 10}%`, "matched"));
  if (score !== null) byId("facts").append(fact((Math.floor(100 * score) / 100).toFixed(2), "confidence"));
  if (doubts.length) byId("facts").append(element("b", { className: "doubtful" }, "Doubtful"));
  byId("verdict").hidden = !doubts.length;
  const words = (part) =>
    Array.isArray(part) ? element("button", { onclick: () => onPlace(...part) }, `vertex ${part[1]}`) : part;
  byId("doubts").replaceChildren(...doubts.map((parts) => element("li", {}, ...parts.map(words))));
}

function explain({ note, blank, ramp, labels }, grey) {
  byId("note").textContent = note;
  byId("blank").hidden = !blank;
  byId("blank").replaceChildren(element("i", { style: `background: rgb(${grey})` }), blank);
  byId("scale").hidden = !ramp;
  if (!ramp) return;
  const bar = element("i", { style: `background: linear-gradient(to right, ${ramp})` });
  byId("scale").replaceChildren(element("span", {}, labels[0]), bar, element("span", {}, labels[1]));
}

/** A layer's value at a vertex, in words. */
function reading({ title, limit, unit }, share) {
  if (!Number.isFinite(share)) return "";
  const value = Number((share * limit).toPrecision(2));
  return ` · ${title.toLowerCase()} ${value}${unit.startsWith("%") ? "" : " "}${unit}`.trimEnd();
}
