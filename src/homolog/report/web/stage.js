// Drawing each shape in its pane, on one canvas that lies under both.

const FIELD_OF_VIEW = 24;
const SETTLE_MS = 350; // large meshes are drawn as drafts until the picture has been still this long

class Stage {
  #requested = false;
  #settling;

  /** `onDraw` is called after each picture, with whether things are still moving. */
  constructor(canvas, panes, sides, edges) {
    Object.assign(this, { canvas, panes, sides, onDraw: () => {}, showsWrap: true });
    const large = sides.some((side) => side.draft);
    this.renderer = new THREE.WebGLRenderer({ canvas, alpha: true, antialias: !large });
    this.renderer.setScissorTest(true);
    this.cameras = sides.map(() => new THREE.PerspectiveCamera(FIELD_OF_VIEW));
    this.wrap = edges?.length ? wireframe(sides[0], edges) : null;
    if (this.wrap) sides[1].scene.add(this.wrap);
    new ResizeObserver(() => this.#resize()).observe(canvas);
  }

  get paneSize() {
    return [this.panes[0].offsetWidth || 1, this.panes[0].offsetHeight || 1];
  }

  /** Ask for a new picture. Nothing is drawn while nothing changes. */
  redraw() {
    clearTimeout(this.#settling);
    this.#settling = setTimeout(() => this.#draw(false), SETTLE_MS);
    if (this.#requested) return;
    this.#requested = true;
    requestAnimationFrame(() => {
      this.#requested = false;
      this.#draw(true);
    });
  }

  /** What lies at a pixel of a side's pane, as {vertex, point}; or null. */
  pick(side, x, y) {
    const [[width, height], camera] = [this.paneSize, this.cameras[side]];
    const ray = new THREE.Vector3((2 * x) / width - 1, 1 - (2 * y) / height, 0.5).unproject(camera);
    const hit = this.sides[side].picker.hit(camera.position, ray.sub(camera.position).normalize());
    return hit && { vertex: hit.vertex, point: ray.multiplyScalar(hit.distance).add(camera.position) };
  }

  /** Whether a point lies well within a side's pane. */
  holds(side, point) {
    const { x, y } = point.clone().project(this.cameras[side]);
    return Math.max(Math.abs(x), Math.abs(y)) < 0.94;
  }

  /** How many pixels a unit of the scene spans. */
  get unitPixels() {
    const [camera] = this.cameras;
    return (camera.projectionMatrix.elements[5] * this.paneSize[1]) / 2 / camera.userData.back;
  }

  /** Put an element of a side's pane over a point, and unless things are moving, say if that is hidden. */
  position(element, side, point, moving = false) {
    const camera = this.cameras[side];
    const { x, y, z } = point.clone().project(camera);
    element.hidden = Math.abs(z) > 1;
    Object.assign(element.style, { left: `${50 + 50 * x}%`, top: `${50 - 50 * y}%` });
    element.style.setProperty("--across", 0.5 + 0.5 * x);
    element.classList.toggle("high", y > 0.7);
    if (!moving) element.classList.toggle("behind", this.sides[side].picker.hides(point, camera.position));
  }

  #resize() {
    this.renderer.setPixelRatio(Math.min(devicePixelRatio, 2));
    this.renderer.setSize(this.canvas.clientWidth, this.canvas.clientHeight, false);
    this.canvas.dispatchEvent(new Event("resized"));
  }

  #draw(moving) {
    const [[width, height], pixels] = [this.paneSize, this.unitPixels];
    if (this.wrap) {
      this.wrap.material.uniforms.opacity.value = Math.min(0.6, 0.06 * pixels * this.sides[0].spacing);
      this.wrap.visible = this.showsWrap && !(moving && this.sides[0].draft);
    }
    this.sides.forEach((side, index) => {
      const [{ offsetLeft, offsetTop }, camera] = [this.panes[index], this.cameras[index]];
      const box = [offsetLeft, this.canvas.clientHeight - offsetTop - height, width, height];
      side.uniforms.dotSize.value = 1.5 * side.spacing * pixels * camera.userData.back * this.renderer.getPixelRatio();
      if (side.draft) [side.draft.visible, side.full.visible] = [moving, !moving];
      this.renderer.setViewport(...box);
      this.renderer.setScissor(...box);
      this.renderer.render(side.scene, camera);
    });
    this.onDraw(moving);
  }
}
