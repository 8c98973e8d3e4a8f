// Pairs of vertices that the user clicks, and the file that `--landmarks` reads.

const PIN_PIXELS = 13; // a press this near a pin takes hold of it

class Landmarks {
  #pins = [];
  #disputed = [];
  #typing = false;

  constructor(stage, edits) {
    Object.assign(this, { stage, edits, saved: edits.now.pairs });
    byId("save").onclick = () => this.#save();
    edits.addEventListener("change", () => this.#typing || this.#list());
    addEventListener("keydown", (event) => {
      if (event.key === "Escape" && this.#isWaiting) edits.change({ waiting: [null, null] });
    });
    this.#list();
  }

  get isUnsaved() {
    return this.edits.now.pairs !== this.saved && this.edits.now.pairs.length > 0;
  }

  /** The pairs that the shapes and the other landmarks contradict. */
  set disputed(pairs) {
    this.#disputed = pairs.map(String);
    this.#mark();
  }

  add(side, vertex) {
    const { pairs, waiting } = this.edits.now;
    const vertices = waiting.with(side, vertex);
    if (vertices.includes(null)) this.edits.change({ waiting: vertices });
    else this.edits.change({ pairs: [...pairs, { vertices, name: "" }], waiting: [null, null] });
  }

  /** A stroke that moves the pin at a pixel; null if none can be seen there. */
  grab(side, x, y) {
    const isThere = ({ pin }) => Math.hypot(pin.offsetLeft - x, pin.offsetTop - y) < PIN_PIXELS;
    const held = this.#pins.findLast((each) => each.side === side && !each.pin.matches(".behind") && isThere(each));
    if (!held) return null;
    const start = held.vertex;
    return {
      move: (x, y) => {
        held.vertex = this.stage.pick(side, x, y)?.vertex ?? held.vertex;
        this.positionPins(true);
      },
      end: () => {
        const { pairs, waiting } = this.edits.now;
        const pair = pairs[held.row];
        if (held.vertex === start) return;
        if (!pair) return this.edits.change({ waiting: waiting.with(side, held.vertex) });
        this.edits.change({ pairs: pairs.with(held.row, { ...pair, vertices: pair.vertices.with(side, held.vertex) }) });
      },
      cancel: () => this.#list(),
    };
  }

  positionPins(moving) {
    for (const { pin, side, vertex } of this.#pins) {
      this.stage.position(pin, side, this.stage.sides[side].morphed(vertex), moving);
    }
  }

  get #isWaiting() {
    return this.edits.now.waiting.some((vertex) => vertex !== null);
  }

  #list() {
    const { pairs, waiting } = this.edits.now;
    for (const { pin } of this.#pins) pin.remove();
    this.#pins = [];
    [...pairs.map((pair) => pair.vertices), waiting].forEach((vertices, row) => {
      const className = row < pairs.length ? "pin" : "pin waiting";
      vertices.forEach((vertex, side) => {
        if (vertex === null) return;
        const pin = this.stage.panes[side].appendChild(element("div", { className }, row + 1));
        this.#pins.push({ side, row, vertex, pin });
      });
    });
    this.positionPins(false);
    byId("pairs").replaceChildren(...pairs.map((pair, row) => this.#row(pair, row)));
    this.#mark();
    byId("save").disabled = !pairs.length;
    byId("advice").textContent = this.#isWaiting
      ? "Now click the same point on the other shape. Esc cancels."
      : "Click a point on one shape, then the same point on the other. Drag a pin to move it.";
  }

  #mark() {
    const marks = this.edits.now.pairs.map((pair) => this.#disputed.includes(String(pair.vertices)));
    marks.forEach((mark, row) => byId("pairs").children[row].classList.toggle("disputed", mark));
    for (const { pin, row } of this.#pins) pin.classList.toggle("disputed", marks[row] ?? false);
    byId("dispute").hidden = !marks.includes(true);
  }

  #row({ vertices, name }, row) {
    const oninput = (event) => {
      this.#typing = true; // a new list would take the cursor out of the name
      this.edits.change({ pairs: this.edits.now.pairs.with(row, { vertices, name: event.target.value }) }, event.target);
      this.#typing = false;
    };
    // The second click of a double click would fall on the row that has moved up.
    const onclick = (event) => event.detail > 1 || this.edits.change({ pairs: this.edits.now.pairs.toSpliced(row, 1) });
    return element(
      "li",
      {},
      element("span", { className: "pin" }, row + 1),
      element("input", { value: name, placeholder: "name", ariaLabel: `Name of pair ${row + 1}`, oninput }),
      element("small", {}, vertices.join(" → ")),
      element("button", { ariaLabel: `Remove pair ${row + 1}`, onclick }, "×"),
    );
  }

  #save() {
    // The apostrophe keeps a spreadsheet from running a name as a formula. Homolog drops it on reading.
    const quoted = (name) => `"${name.replace(/^[-=+@]/, "'$&").replaceAll('"', '""')}"`;
    this.saved = this.edits.now.pairs;
    const rows = this.saved.map(({ vertices, name }, row) => [...vertices, quoted(name.trim() || `point ${row + 1}`)]);
    download("landmarks.csv", ["\ufeffsource,target,name", ...rows.map((row) => row.join(",")), ""].join("\n"));
  }
}
