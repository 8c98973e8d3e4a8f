// Painting the regions that a solve leaves out. The brush is a ball, so it paints through a thin part.

class Brush {
  constructor(stage, edits) {
    Object.assign(this, { stage, edits });
    this.rings = stage.panes.map((pane) => pane.appendChild(element("div", { className: "ring", hidden: true })));
    edits.addEventListener("change", () => this.#show());
    byId("wipe").onclick = () => edits.change({ regions: [[], []] });
    this.#show();
  }

  /** Show the brush at a pixel of a side's pane, or for no side nowhere. */
  hover(side, x, y) {
    this.rings.forEach((ring, index) => {
      ring.hidden = index !== side;
      Object.assign(ring.style, { left: `${x}px`, top: `${y}px`, width: `${2 * this.#pixels}px` });
    });
  }

  /** A stroke that paints, or erases, from a pixel on; null if that is off the shape. */
  stroke(side, x, y) {
    if (!this.stage.pick(side, x, y)) return null;
    const [painted, value] = [this.#painted(side), byId("erase").checked ? 0 : 255];
    let last = [x, y];
    const move = (x, y) => {
      const steps = Math.ceil(Math.hypot(x - last[0], y - last[1]) / (0.5 * this.#pixels)) || 1;
      for (let step = 1; step <= steps; step++) {
        const hit = this.stage.pick(side, ...[x, y].map((end, i) => last[i] + ((end - last[i]) * step) / steps));
        if (hit) this.#dab(side, hit, painted, value);
      }
      last = [x, y];
      this.hover(side, x, y);
      this.stage.sides[side].set("painted", painted);
      this.stage.redraw();
    };
    const end = () => {
      const [{ regions }, region] = [this.edits.now, []];
      painted.forEach((mark, vertex) => mark && region.push(vertex));
      if (region.length !== regions[side].length) this.edits.change({ regions: regions.with(side, region) });
    };
    move(x, y);
    return { move, end, cancel: () => this.#show() };
  }

  get #pixels() {
    return Number(byId("size").value);
  }

  #dab(side, { vertex, point: { x, y, z } }, painted, value) {
    const [{ points }, reach] = [this.stage.sides[side].picker, (this.#pixels / this.stage.unitPixels) ** 2];
    painted[vertex] = value;
    for (let i = 0; i < points.length; i += 3) {
      if ((points[i] - x) ** 2 + (points[i + 1] - y) ** 2 + (points[i + 2] - z) ** 2 < reach) painted[i / 3] = value;
    }
  }

  #painted(side) {
    const painted = new Uint8Array(this.stage.sides[side].count);
    for (const vertex of this.edits.now.regions[side]) painted[vertex] = 255;
    return painted;
  }

  #show() {
    this.stage.sides.forEach((each, side) => each.set("painted", this.#painted(side)));
    byId("wipe").disabled = this.edits.now.regions.every((region) => !region.length);
    this.stage.redraw();
  }
}
