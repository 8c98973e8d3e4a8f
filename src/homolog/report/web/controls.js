// Turning, moving and zooming both cameras alike, from either pane, by mouse, touch or keys.

const CLICK_PIXELS = 4; // a press that moves further is a drag
const DOUBLE_MS = 500, DOUBLE_PIXELS = 12; // a click this soon after and this near the last one is its double
const QUARTER = Math.PI / 2;
const ARROWS = { ArrowLeft: [-30, 0], ArrowRight: [30, 0], ArrowUp: [0, -30], ArrowDown: [0, 30] };

class Controls {
  #pointers = new Map();
  #travel = 0;
  #lastClick = { timeStamp: -Infinity };
  #stroke = null;

  /**
   * `onHover`, `onClick` and `onPress` get the side and the pixel of its pane; `onHover` gets no side when it ends.
   * `onPress` may claim the drag that follows, by giving a stroke: {move(x, y), end(), cancel()}.
   */
  constructor(stage, upright, handlers) {
    Object.assign(this, { stage, upright, ...handlers });
    stage.canvas.addEventListener("resized", () => this.#apply());
    stage.panes.forEach((pane, side) => {
      pane.oncontextmenu = (event) => event.preventDefault();
      pane.onpointerdown = (event) => this.#down(side, event);
      pane.onpointermove = (event) => this.#move(side, event);
      pane.onpointerup = (event) => this.#up(side, event);
      pane.onpointercancel = (event) => {
        this.#pointers.delete(event.pointerId);
        this.#endStroke("cancel");
      };
      pane.onpointerleave = (event) => event.pointerType === "touch" || this.onHover(null);
      pane.onwheel = (event) => this.#scroll(side, event);
      pane.onkeydown = (event) => this.#press(event);
    });
    this.reset();
  }

  /** `upright` is the quaternion of a camera that sees the shapes upright and from the front. */
  reset(upright = this.upright) {
    const foci = [new THREE.Vector3(), new THREE.Vector3()];
    Object.assign(this, { upright, yaw: 0.3, pitch: -0.1, nearness: 1, foci });
    this.#apply();
  }

  /** Show the whole shapes, from a direction. */
  face(direction) {
    const { x, y, z } = direction.clone().applyQuaternion(new THREE.Quaternion().fromArray(this.upright).invert());
    this.reset();
    Object.assign(this, { yaw: Math.atan2(x, z), pitch: -Math.atan2(y, Math.hypot(x, z)) });
    this.#apply();
  }

  /** If a point is outside its pane, move that pane so that it lies where `seen` does in the other. */
  reveal(side, point, seen) {
    if (this.stage.holds(side, point)) return;
    this.foci[side] = point.clone().sub(seen).add(this.foci[1 - side]);
    this.#apply();
  }

  #down(side, event) {
    this.stage.panes[side].setPointerCapture(event.pointerId);
    this.#pointers.set(event.pointerId, event);
    this.#travel = this.#pointers.size > 1 ? Infinity : 0;
    this.#endStroke("cancel"); // a second finger means a pinch
    if (this.#travel || event.button || event.shiftKey) return;
    this.#stroke = this.onPress(side, event.offsetX, event.offsetY);
  }

  #move(side, event) {
    const pixel = [event.offsetX, event.offsetY];
    const last = this.#pointers.get(event.pointerId);
    if (!last) return this.onHover(side, ...pixel);
    this.#pointers.set(event.pointerId, event);
    this.#travel += Math.hypot(event.clientX - last.clientX, event.clientY - last.clientY);
    if (this.#travel <= CLICK_PIXELS) return;
    this.onHover(null);
    if (this.#stroke) this.#stroke.move(...pixel);
    else this.#drag(last, event);
  }

  #up(side, event) {
    const isClick = this.#pointers.delete(event.pointerId) && this.#travel <= CLICK_PIXELS && event.button === 0;
    if (this.#stroke) return this.#endStroke("end");
    if (!isClick) return;
    const { timeStamp, clientX, clientY } = this.#lastClick;
    const apart = Math.hypot(event.clientX - clientX, event.clientY - clientY);
    this.#lastClick = event;
    if (!(event.timeStamp - timeStamp < DOUBLE_MS && apart < DOUBLE_PIXELS)) {
      this.onClick(side, event.offsetX, event.offsetY);
    }
  }

  #endStroke(how) {
    this.#stroke?.[how]();
    this.#stroke = null;
  }

  #scroll(side, event) {
    event.preventDefault();
    const [[width, height], { offsetX: x, offsetY: y }] = [this.stage.paneSize, event];
    this.#zoom(Math.exp(0.0015 * (event.deltaMode ? 30 : 1) * event.deltaY), x - width / 2, y - height / 2);
    this.onHover(side, x, y);
  }

  #press(event) {
    const zoom = { "+": 0.8, "=": 0.8, "-": 1.25 }[event.key];
    if (event.ctrlKey || event.metaKey || !(zoom || event.key in ARROWS)) return;
    event.preventDefault();
    if (zoom) this.#zoom(zoom, 0, 0);
    else if (event.shiftKey) this.#pan(...ARROWS[event.key]);
    else this.#turn(...ARROWS[event.key]);
  }

  #drag(last, event) {
    const other = [...this.#pointers.values()].find((each) => each !== event);
    const [dx, dy] = [event.clientX - last.clientX, event.clientY - last.clientY];
    if (other) {
      const span = (each) => Math.hypot(each.clientX - other.clientX, each.clientY - other.clientY) || 1;
      this.#pan(dx / 2, dy / 2);
      this.#zoom(span(last) / span(event), 0, 0);
    } else if (event.buttons > 1 || event.shiftKey) this.#pan(dx, dy);
    else this.#turn(dx, dy);
  }

  #turn(dx, dy) {
    this.yaw -= 0.008 * dx;
    this.pitch = Math.max(-QUARTER, Math.min(QUARTER, this.pitch - 0.008 * dy));
    this.#apply();
  }

  #pan(dx, dy) {
    const pixel = (2 * this.nearness) / this.#fitted;
    const step = new THREE.Vector3(-dx * pixel, dy * pixel, 0).applyQuaternion(this.stage.cameras[0].quaternion);
    for (const focus of this.foci) focus.add(step);
    this.#apply();
  }

  /** Zoom about a pixel, counted from the middle of the pane. */
  #zoom(factor, x, y) {
    const nearness = Math.max(0.01, Math.min(4, this.nearness * factor));
    const shift = 1 - this.nearness / nearness;
    if (nearness > this.nearness) {
      // Panes that `reveal` has parted come together again by the time that the whole shapes are seen.
      const closed = nearness >= 1 ? 1 : (nearness - this.nearness) / (1 - this.nearness);
      const step = this.foci[1].clone().sub(this.foci[0]).multiplyScalar(closed / 2);
      this.foci[0].add(step);
      this.foci[1].sub(step);
    }
    this.nearness = nearness;
    this.#pan(shift * x, shift * y);
  }

  /** How many pixels the scene's ball spans before any zoom. */
  get #fitted() {
    return 0.96 * Math.min(...this.stage.paneSize);
  }

  #apply() {
    const [width, height] = this.stage.paneSize;
    const distance = (this.nearness * height) / this.#fitted / Math.tan((FIELD_OF_VIEW * Math.PI) / 360);
    const turn = new THREE.Quaternion().setFromEuler(new THREE.Euler(this.pitch, this.yaw, 0, "YXZ"));
    // Close up, the lens narrows and the eye stays back, so that it never enters the shape.
    const back = Math.max(distance, 3);
    this.stage.cameras.forEach((camera, side) => {
      camera.quaternion.fromArray(this.upright).multiply(turn);
      camera.position.set(0, 0, back).applyQuaternion(camera.quaternion).add(this.foci[side]);
      Object.assign(camera, { aspect: width / height, zoom: back / distance, near: 0.1 * back, far: back + 20 });
      camera.userData.back = back;
      camera.updateProjectionMatrix();
      camera.updateMatrixWorld();
    });
    this.stage.redraw();
  }
}
