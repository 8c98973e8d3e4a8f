// The page: joining its data and its buttons to the stage.

class Viewer {
  #tool = null; // "mark", "paint", or null for looking
  #pointed = null; // the side and the vertex that are lit

  constructor(data, sides, edges, results) {
    const panes = [...document.querySelectorAll(".pane")];
    Object.assign(this, { sides, grey: data.grey, shown: data.show });
    this.stage = new Stage(document.querySelector("canvas"), panes, sides, edges);
    this.spots = panes.map((pane) => pane.appendChild(element("div", { className: "spot", hidden: true })));
    this.controls = new Controls(this.stage, data.uprights[data.up], {
      onHover: (...at) => this.#hover(...at),
      onClick: (...at) => this.#click(...at),
      onPress: (...at) => this.#press(...at),
    });
    this.present(results);
    this.edits = new Edits(data.edits);
    this.landmarks = new Landmarks(this.stage, this.edits);
    this.landmarks.disputed = this.result.disputed;
    this.brush = new Brush(this.stage, this.edits);
    this.live = data.live && new Live(this, data.live);
    this.stage.onDraw = (moving) => {
      this.landmarks.positionPins(moving);
      this.#light(moving);
      document.body.dataset.state = moving ? "moving" : "still";
    };
    addEventListener("beforeunload", (event) => (this.live ?? this.landmarks).isUnsaved && event.preventDefault());
    this.#joinButtons(data);
    this.#take(this.live || data.edits.pairs.length ? "mark" : null);
  }

  /** Show the first of some results, and offer the rest as its alternatives. */
  present(results) {
    const button = (result, number) =>
      element("button", { onclick: () => this.#look(result) }, number ? `Alternative ${number}` : "Best");
    this.results = results;
    byId("rivals").hidden = results.length < 2;
    byId("results").replaceChildren(...results.map(button));
    this.#look(results[0]);
  }

  #look(result) {
    this.result = result;
    [...byId("results").children].forEach((button, number) => (button.ariaPressed = this.results[number] === result));
    this.sides[0].show(result.sides[0], result.motion);
    this.sides[1].show(result.sides[1]);
    describe(result, this.stage, (...at) => this.#find(...at));
    const button = ([name, { title }]) => element("button", { name, onclick: () => this.#show(name) }, title);
    byId("layers").replaceChildren(...Object.entries(result.layers).map(button));
    this.#show(this.shown in result.layers ? this.shown : "colors");
    if (this.landmarks) this.landmarks.disputed = result.disputed;
    this.live?.refresh();
  }

  #joinButtons({ up, uprights }) {
    byId("morph").oninput = (event) => {
      this.sides[0].morph = Number(event.target.value);
      this.stage.redraw();
    };
    byId("overlay-label").hidden = !this.stage.wrap;
    byId("overlay").onchange = (event) => {
      this.stage.showsWrap = event.target.checked;
      this.stage.redraw();
    };
    byId("up").value = up;
    byId("up").onchange = (event) => this.controls.reset(uprights[event.target.value]);
    byId("reset").onclick = () => this.controls.reset();
    byId("export").onclick = () => download("map.txt", `${this.result.sides[0].partner.join("\n")}\n`);
    for (const tool of ["mark", "paint"]) byId(tool).onclick = () => this.#take(tool === this.#tool ? null : tool);
  }

  #show(name) {
    const layer = this.result.layers[name];
    this.shown = name;
    for (const button of byId("layers").children) button.ariaPressed = button.name === name;
    for (const side of this.sides) {
      const { arrays } = side;
      const ready = arrays[`${name}Colors`] ?? arrays.colorsColors;
      side.set("tint", layer.ramp ? rampColors(arrays[`${name}Values`], layer.ramp, this.grey) : ready);
      side.uniforms.checker.value = Number(name === "checker");
    }
    explain(layer, this.grey);
    this.stage.redraw();
  }

  #take(tool) {
    this.#tool = tool;
    for (const each of ["mark", "paint"]) byId(each).ariaPressed = each === tool;
    byId("landmarks").hidden = tool !== "mark";
    byId("brush").hidden = tool !== "paint";
    document.body.classList.toggle("editing", tool !== null);
  }

  #press(...at) {
    return this.#tool && (this.#tool === "mark" ? this.landmarks.grab(...at) : this.brush.stroke(...at));
  }

  #click(side, x, y) {
    const hit = this.stage.pick(side, x, y);
    if (this.#tool === "mark" && hit) this.landmarks.add(side, hit.vertex);
    this.#hover(side, x, y); // a touch has no hovering of its own
  }

  /** Light up the vertex at a pixel, and its partner, which is brought into its pane. */
  #hover(side, x, y) {
    this.brush.hover(this.#tool === "paint" ? side : null, x, y);
    const hit = side === null ? null : this.stage.pick(side, x, y);
    this.#pointed = hit && { side, vertex: hit.vertex };
    const [, other] = this.#lit;
    if (other) this.controls.reveal(other.side, other.point, hit.point);
    this.#light(false);
  }

  /** Turn a vertex to the eye, and light it. */
  #find(side, vertex) {
    const { attributes, picker } = this.sides[side];
    const normal = new THREE.Vector3().fromArray(attributes.lighting.array, 4 * vertex);
    // In a fold, or where a cloud's normal points inwards, another direction may give a clear view.
    const others = Array.from({ length: 27 }, (_, i) => new THREE.Vector3(...[1, 3, 9].map((n) => (Math.floor(i / n) % 3) - 1)));
    const ways = [normal, ...others.filter((way) => way.length()).sort((a, b) => a.angleTo(normal) - b.angleTo(normal))];
    const point = picker.point(vertex);
    this.controls.face(ways.find((way) => !picker.hides(point, way.clone().setLength(5))) ?? normal);
    this.#pointed = { side, vertex };
  }

  /** Where the two spots belong now, and what they say. */
  get #lit() {
    if (!this.#pointed) return [];
    const { side, vertex } = this.#pointed;
    const { arrays } = this.sides[side];
    const partner = arrays.partner[vertex];
    const value = reading(this.result.layers[this.shown], arrays[`${this.shown}Values`]?.[vertex]);
    const own = { side, point: this.sides[side].morphed(vertex), text: `vertex ${vertex}${value}` };
    if (partner < 0) return [{ ...own, text: `${own.text} · no match` }];
    const point = this.sides[1 - side].morphed(partner, new THREE.Vector3().fromArray(arrays.exact, 3 * vertex));
    return [own, { side: 1 - side, point, text: `vertex ${partner}` }];
  }

  #light(moving) {
    for (const spot of this.spots) spot.hidden = true;
    for (const { side, point, text } of this.#lit) {
      const spot = this.spots[side];
      this.stage.position(spot, side, point, moving);
      spot.dataset.text = spot.classList.contains("behind") ? `${text} · behind` : text;
    }
  }
}

try {
  const data = JSON.parse(byId("data").textContent);
  byId("data").remove();
  const sides = await Promise.all(data.shapes.map(async (shape) => new Side(shape, await unpackedArrays(shape.arrays))));
  new Viewer(data, sides, data.edges && (await unpacked(data.edges)), await unpackedResults(data.results));
  byId("status").hidden = true;
} catch (error) {
  byId("status").textContent = `This page needs a recent browser with WebGL 2. (${error.message})`;
  throw error;
}
