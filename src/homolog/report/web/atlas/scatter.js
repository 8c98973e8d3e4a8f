// The specimens on two components, at one scale both ways, so that distances on the plot are true.

const MARGIN = { left: 62, right: 12, top: 10, bottom: 40 };
const MOST_LABELS = 16;

function drawn(tag, attributes, text = "") {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.textContent = text;
  return made;
}

/** A step of 1, 2 or 5 times a power of ten that is at least `least`. */
function roundStep(least) {
  const power = 10 ** Math.floor(Math.log10(least));
  return power * [1, 2, 5, 10].find((factor) => factor * power >= least);
}

class Scatter {
  /** `onSpecimen` is called with one that is chosen, and `onPlace` with the scores of any other place. */
  constructor(svg, specimens, { onSpecimen, onPlace }) {
    Object.assign(this, { svg, specimens, onSpecimen, place: [0, 0], chosen: null });
    const follow = (event) => {
      const { left, top } = svg.getBoundingClientRect();
      if (event.buttons && this.dragging) onPlace(this.toScores(event.clientX - left, event.clientY - top));
    };
    svg.onpointerdown = (event) => {
      this.dragging = event.target.tagName !== "circle";
      if (this.dragging) svg.setPointerCapture(event.pointerId);
      follow(event);
    };
    svg.onpointermove = follow;
    new ResizeObserver(() => this.view && this.draw(this.view)).observe(svg);
  }

  /** `axes` are two components' numbers, with their `titles`; `colors` and `texts` are the specimens'. */
  draw(view) {
    this.view = view;
    const { width, height } = this.svg.getBoundingClientRect();
    const points = this.specimens.map(({ scores }) => view.axes.map((axis) => scores[axis] ?? 0));
    const spans = [0, 1].map((i) => extent([0, ...points.map((point) => point[i])]));
    const room = [width - MARGIN.left - MARGIN.right, height - MARGIN.top - MARGIN.bottom];
    const scale = 0.86 * Math.min(...spans.map(([low, high], i) => room[i] / Math.max(high - low, 1e-6)));
    const x0 = MARGIN.left + room[0] / 2 - (scale * (spans[0][0] + spans[0][1])) / 2;
    const y0 = MARGIN.top + room[1] / 2 + (scale * (spans[1][0] + spans[1][1])) / 2;
    this.toPixels = ([across, up]) => [x0 + scale * across, y0 - scale * up];
    this.toScores = (x, y) => [(x - x0) / scale, (y0 - y) / scale];
    this.pixels = points.map(this.toPixels);
    this.overlay = drawn("g", {});
    const dots = this.specimens.map((specimen, i) => this.#dot(specimen, i)).reverse();
    this.svg.replaceChildren(...this.#grid(width, height, roundStep(70 / scale)), ...dots, this.overlay);
    this.mark(this.place, this.chosen);
  }

  /** Put the cursor at two scores, and name the `chosen` specimen, then the worst, where there is room. */
  mark(place, chosen) {
    Object.assign(this, { place, chosen });
    const [x, y] = this.toPixels(place);
    this.overlay.replaceChildren(drawn("path", { class: "cursor", d: `M${x - 12} ${y}h7m10 0h7M${x} ${y - 12}v7m0 10v7` }));
    const few = this.specimens.length <= MOST_LABELS;
    const named = this.specimens.filter((each) => each !== chosen && (few || each.status !== "ok")).slice(0, MOST_LABELS);
    const taken = [];
    for (const specimen of chosen?.scores ? [chosen, ...named] : named) {
      const [column, row] = this.pixels[this.specimens.indexOf(specimen)];
      const leftwards = column > 0.75 * this.svg.clientWidth;
      const where = { x: column + (leftwards ? -9 : 9), y: row - 7, "text-anchor": leftwards ? "end" : "start" };
      const label = this.overlay.appendChild(drawn("text", { class: "label", ...where }, specimen.name));
      const box = label.getBBox();
      const meets = (other) => Math.abs(other.y - box.y) < 12 && other.x < box.x + box.width && box.x < other.x + other.width;
      if (taken.some(meets)) label.remove();
      else taken.push(box);
    }
  }

  #dot(specimen, i) {
    const [[cx, cy], r] = [this.pixels[i], this.specimens.length > 100 ? 4.5 : 6.5];
    const dot = drawn("circle", { cx, cy, r, fill: this.view.colors[i], class: specimen.status === "ok" ? "" : "flagged" });
    dot.append(drawn("title", {}, this.view.texts[i]));
    dot.onclick = () => this.onSpecimen(specimen);
    return dot;
  }

  #grid(width, height, step) {
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    const [low, high] = [this.toScores(MARGIN.left, bottom), this.toScores(right, MARGIN.top)];
    const parts = [];
    for (const axis of [0, 1]) {
      for (let count = Math.ceil(low[axis] / step); count * step <= high[axis]; count++) {
        const at = this.toPixels([count * step, count * step])[axis];
        const line = axis ? { x1: MARGIN.left, x2: right, y1: at, y2: at } : { x1: at, x2: at, y1: MARGIN.top, y2: bottom };
        const where = axis ? { x: MARGIN.left - 6, y: at + 4, "text-anchor": "end" } : { x: at, y: bottom + 15, "text-anchor": "middle" };
        parts.push(drawn("line", { ...line, class: count ? "" : "zero" }), drawn("text", where, shortNumber(count * step)));
      }
    }
    const [across, up] = this.view.titles;
    parts.push(drawn("text", { x: (MARGIN.left + right) / 2, y: height - 4, "text-anchor": "middle" }, across));
    parts.push(drawn("text", { transform: `translate(11 ${bottom / 2}) rotate(-90)`, "text-anchor": "middle" }, up));
    return parts;
  }
}
