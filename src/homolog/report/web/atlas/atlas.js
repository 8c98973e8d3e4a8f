// The atlas's page: what atlas_page.py has packed, and the controls that tie the plot to the shape.

const DATA = JSON.parse(byId("data").textContent);
const FITTED = DATA.specimens.filter((specimen) => specimen.scores);
const REACH = 3; // of a slider, in standard deviations, unless some specimen is farther out
const BONE = [236, 228, 214];

const percent = (share) => `${Math.round(100 * share)}%`;
const componentTitle = (axis) => (axis in DATA.shares ? `PC${axis + 1}, ${percent(DATA.shares[axis])}` : "");

/** Each column's title and its values for the specimens that have a fit: the user's, then our own. */
function columns() {
  const own = [
    ["centroid size", (each) => each.centroid_size],
    ["distance from the mean", (each) => each.distance],
    ["asymmetry", (each) => each.asymmetry],
    ["side", (each) => (each.mirrored ? "the other side" : "the mean's side")],
    ["confidence", (each) => each.confidence],
  ];
  return [...DATA.traits.map((title, i) => [title, (each) => each.traits[i]]), ...own]
    .map(([title, valueOf]) => ({ title, values: FITTED.map(valueOf) }))
    .filter(({ values }) => values.some((value) => value !== null));
}

function card(specimen, nameButton) {
  const measures = [
    ["distance", specimen.distance, shortNumber],
    ["confidence", specimen.confidence, (value) => value.toFixed(2)],
    ["present", specimen.matched, percent],
    ["asymmetry", specimen.asymmetry, shortNumber],
    ["landmark error", specimen.error, shortNumber],
    ["side", specimen.mirrored || null, () => "other"],
  ].filter(([, value]) => value !== null);
  const figures = measures.map(([title, value, text]) => element("div", {}, element("dt", {}, title), element("dd", {}, text(value))));
  return element(
    "article",
    { className: specimen.status },
    element("h3", {}, nameButton(specimen), element("span", { className: "tag" }, specimen.status)),
    element("p", {}, specimen.note),
    specimen.picture ? element("img", { src: specimen.picture, alt: "its fit", loading: "lazy" }) : "",
    element("dl", {}, ...figures),
  );
}

function fillLists(choose) {
  const nameButton = (specimen) => {
    const onclick = () => (choose(specimen), byId("shape").scrollIntoView({ block: "nearest" }));
    return element("button", { className: "name", onclick, disabled: !specimen.scores }, specimen.name);
  };
  const having = (status) => DATA.specimens.filter((specimen) => specimen.status === status);
  const statuses = [...new Set(DATA.specimens.map((specimen) => specimen.status))];
  const flagged = DATA.specimens.filter((specimen) => specimen.status !== "ok");
  const suggested = DATA.specimens.filter((each) => each.suggested).sort((a, b) => a.suggested - b.suggested);
  byId("summary").append(`${FITTED.length} specimens, ${DATA.semilandmarks.toLocaleString("en")} semilandmarks`);
  byId("tags").append(...statuses.map((status) => element("span", { className: `tag ${status}` }, `${having(status).length} ${status}`)));
  byId("flagged").append(...flagged.map((specimen) => card(specimen, nameButton)));
  byId("rest").append(...having("ok").map((specimen) => card(specimen, nameButton)));
  [byId("warnings").hidden, byId("others").hidden] = [!flagged.length, !having("ok").length];
  byId("suggested").append(...suggested.map(nameButton), element("span", { className: "quiet" }, "Take them in this order: any first few cover the variation."));
  byId("files").append(...DATA.files.map((name) => element("a", { href: name }, name)));
}

/** A slider for each component, which calls `onInput` with the component's number and its new amount. */
function makeSliders(onInput) {
  return DATA.deviations.map((deviation, axis) => {
    const reach = Math.ceil(FITTED.reduce((most, { scores }) => Math.max(most, Math.abs(scores[axis]) / deviation), REACH));
    const [input, output] = [element("input", { type: "range", min: -reach, max: reach, step: 0.05 }), element("output")];
    input.oninput = () => onInput(axis, input.valueAsNumber);
    byId("sliders").append(element("label", {}, componentTitle(axis), input, output));
    return { input, output };
  });
}

/** The colours of the shape's vertices and their key. `change` is how far each has moved from the mean. */
function painting(variation, change) {
  const paint = byId("paint").value;
  if (paint === "plain") return { colors: new Uint8Array(3 * change.length).map((_, i) => BONE[i % 3]), key: [] };
  const usual = variation.filter(Number.isFinite).sort();
  const [least, most] = [0.01, 0.99].map((share) => usual[Math.floor(share * (usual.length - 1))]);
  const [values, low, high] = paint === "change" ? [change.map((each) => each * DATA.radius), 0, 2 * most] : [variation, least, most];
  const meaning = `${paint === "change" ? "Distance" : "The specimens' RMS distance"} from the mean, in its units`;
  return {
    colors: rampColors(values.map((value) => (value - low) / (high - low || 1)), DATA.ramp, [170, 170, 176]),
    key: [rampKey(DATA.ramp, shortNumber(low), shortNumber(high)), element("span", { className: "quiet" }, meaning)],
  };
}

function makeMorph(arrays) {
  try {
    return new Morph(byId("shape"), arrays);
  } catch {
    byId("scale").append("This browser has no WebGL, so it cannot draw the shape.");
    return null;
  }
}

async function start() {
  const [arrays, choices] = [await unpackedArrays(DATA.arrays), columns()];
  const axes = () => [byId("across"), byId("up")].map((select) => select.selectedIndex);
  const atMean = () => DATA.deviations.map(() => 0);
  let [amounts, chosen] = [atMean(), null];

  function show(newAmounts = amounts, specimen = null) {
    [amounts, chosen] = [newAmounts, specimen];
    sliders.forEach(({ input, output }, axis) => {
      [input.value, output.value] = [amounts[axis], `${amounts[axis].toFixed(1).replace("-", "−")} SD`];
    });
    const moved = amounts.some(Boolean) ? "The mean, moved along its components" : "The mean shape";
    byId("showing").textContent = chosen ? `${chosen.name}, from its first ${amounts.length} components` : moved;
    scatter.mark(axes().map((axis) => amounts[axis] * DATA.deviations[axis] || 0), chosen);
    if (!morph) return;
    const { colors, key } = painting(arrays.variation, morph.move(amounts));
    morph.paint(colors);
    byId("scale").replaceChildren(...key);
  }

  function plot() {
    const { title, values } = choices[byId("column").selectedIndex];
    const { colors, key } = columnColors(values);
    const shown = values.map((value) => (typeof value === "number" ? shortNumber(value) : (value ?? "no value")));
    const texts = FITTED.map(({ name }, i) => `${name}\n${title}: ${shown[i]}`);
    scatter.draw({ axes: axes(), titles: axes().map(componentTitle), colors, texts });
    byId("key").replaceChildren(...key);
    show(amounts, chosen);
  }

  const choose = (specimen) => show(specimen.scores.map((score, axis) => score / DATA.deviations[axis]), specimen);
  const onPlace = (place) => show(DATA.deviations.map((deviation, axis) => (place[axes().indexOf(axis)] ?? 0) / deviation));
  const sliders = makeSliders((axis, amount) => show(amounts.with(axis, amount)));
  const [scatter, morph] = [new Scatter(byId("scatter"), FITTED, { onSpecimen: choose, onPlace }), makeMorph(arrays)];
  for (const id of ["across", "up"]) byId(id).append(...DATA.shares.map((_, axis) => new Option(`PC${axis + 1}`)));
  byId("column").append(...choices.map(({ title }) => new Option(title)));
  byId("up").selectedIndex = 1;
  for (const id of ["across", "up", "column"]) byId(id).onchange = plot;
  byId("paint").onchange = () => show(amounts, chosen);
  byId("reset").onclick = () => show(atMean());
  fillLists(choose);
  plot();
  document.body.dataset.state = "ready";
}

start();
