// The mean shape, moved along its modes.

const MORPH_VERTEX = `
  attribute vec3 paint;
  attribute float sky;
  varying vec3 tint, facing;
  void main() {
    tint = paint * (0.68 + 0.32 * min(1.6 * sky, 1.0));
    facing = normalMatrix * normal;
    gl_Position = projectionMatrix * modelViewMatrix * vec4(position, 1.0);
  }`;
const MORPH_FRAGMENT = `
  varying vec3 tint, facing;
  void main() {
    vec3 n = normalize(gl_FrontFacing ? facing : -facing);
    gl_FragColor = vec4(tint * (0.42 + 0.42 * max(dot(n, normalize(vec3(-0.45, 0.6, 0.66))), 0.0) + 0.24 * abs(n.z)), 1.0);
  }`;
const LENS = 20; // degrees

class Morph {
  #requested = false;

  constructor(canvas, { position, modes, faces, sky }) {
    Object.assign(this, { canvas, mean: position, modes, zoom: 1 });
    this.geometry = new THREE.BufferGeometry().setIndex(new THREE.BufferAttribute(faces, 1));
    this.geometry.setAttribute("position", new THREE.BufferAttribute(position.slice(), 3));
    this.geometry.setAttribute("paint", new THREE.BufferAttribute(new Uint8Array(position.length), 3, true));
    this.geometry.setAttribute("sky", new THREE.BufferAttribute(sky, 1, true));
    this.geometry.computeBoundingBox();
    const material = new THREE.ShaderMaterial({ vertexShader: MORPH_VERTEX, fragmentShader: MORPH_FRAGMENT, side: THREE.DoubleSide });
    this.mesh = Object.assign(new THREE.Mesh(this.geometry, material), { frustumCulled: false });
    this.scene = new THREE.Scene().add(this.mesh);
    this.renderer = new THREE.WebGLRenderer({ canvas, alpha: true, antialias: true });
    this.#listen();
  }

  /** Move each mode by so many standard deviations. It gives how far each vertex is then from the mean. */
  move(amounts) {
    const [{ position }, size] = [this.geometry.attributes, this.mean.length];
    const offsets = new Float32Array(size);
    amounts.forEach((amount, mode) => {
      for (let i = 0; amount && i < size; i++) offsets[i] += amount * this.modes[mode * size + i];
    });
    position.copyArray(offsets.map((offset, i) => offset + this.mean[i])).needsUpdate = true;
    this.geometry.computeVertexNormals();
    return Float32Array.from({ length: size / 3 }, (_, i) => Math.hypot(...offsets.subarray(3 * i, 3 * i + 3)));
  }

  paint(colors) {
    this.geometry.attributes.paint.copyArray(colors).needsUpdate = true;
    this.#redraw();
  }

  #listen() {
    const turn = (right, down) => {
      this.mesh.quaternion.premultiply(new THREE.Quaternion().setFromEuler(new THREE.Euler(down / 120, right / 120, 0)));
      this.#redraw();
    };
    let last = null;
    this.canvas.onpointerdown = (event) => (this.canvas.setPointerCapture(event.pointerId), (last = event));
    this.canvas.onpointermove = (event) => {
      if (event.buttons && last) turn(event.clientX - last.clientX, event.clientY - last.clientY);
      last = event;
    };
    this.canvas.onkeydown = (event) => {
      const step = { ArrowLeft: [-20, 0], ArrowRight: [20, 0], ArrowUp: [0, -20], ArrowDown: [0, 20] }[event.key];
      if (step) event.preventDefault(), turn(...step);
    };
    this.canvas.onwheel = (event) => {
      event.preventDefault();
      this.zoom = Math.max(0.4, Math.min(this.zoom * Math.exp(-event.deltaY / 600), 12));
      this.#redraw();
    };
    new ResizeObserver(() => this.#redraw()).observe(this.canvas);
  }

  #redraw() {
    if (this.#requested) return;
    this.#requested = true;
    requestAnimationFrame(() => {
      this.#requested = false;
      const [{ clientWidth, clientHeight }, { max }] = [this.canvas, this.geometry.boundingBox];
      const camera = new THREE.PerspectiveCamera(LENS, clientWidth / clientHeight, 0.1, 100);
      camera.position.z = Math.max(2, max.z + (1.2 * Math.max(max.y, max.x / camera.aspect)) / Math.tan((LENS * Math.PI) / 360));
      Object.assign(camera, { zoom: this.zoom }).updateProjectionMatrix();
      this.renderer.setDrawingBufferSize(clientWidth, clientHeight, Math.min(devicePixelRatio, 2));
      this.renderer.render(this.scene, camera);
    });
  }
}
