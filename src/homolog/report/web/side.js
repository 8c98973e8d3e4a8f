// One shape: its arrays, what draws it, and what picks on it.

const SURFACE_VERTEX = `
  attribute vec4 lighting; // the normal, and how much of the sky the vertex sees
  attribute vec3 tint, place, end, endNormal;
  attribute float matched, painted;
  uniform float morph, dotSize;
  varying vec3 vTint, vPlace, vNormal, vPosition;
  varying float vSky, vMatched, vPainted;
  void main() {
    vTint = tint;
    vPlace = place;
    vMatched = matched;
    vPainted = painted;
    vSky = mix(lighting.w, 0.92, morph);
    vNormal = normalMatrix * mix(lighting.xyz, endNormal, morph);
    vPosition = (modelViewMatrix * vec4(mix(position, end, morph), 1.0)).xyz;
    gl_Position = projectionMatrix * vec4(vPosition, 1.0);
    gl_PointSize = max(dotSize / -vPosition.z, 1.5);
  }`;

const SURFACE_FRAGMENT = `
  uniform float checker;
  varying vec3 vTint, vPlace, vNormal, vPosition;
  varying float vSky, vMatched, vPainted;

  // 1 on a dark square and 0 on a light one, averaged over the pixel.
  float darkness() {
    vec3 width = fwidth(vPlace) + 1e-3;
    vec3 before = abs(fract((vPlace - 0.5 * width) / 2.0) - 0.5), after = abs(fract((vPlace + 0.5 * width) / 2.0) - 0.5);
    vec3 signs = 2.0 * (before - after) / width;
    return 0.5 - 0.5 * signs.x * signs.y * signs.z;
  }

  void main() {
    #ifdef CLOUD
      if (length(gl_PointCoord - 0.5) > 0.5) discard;
      vec3 facing = -vPosition;
    #else
      vec3 facing = cross(dFdx(vPosition), dFdy(vPosition));
    #endif
    vec3 normal = normalize(length(vNormal) < 0.05 ? facing : dot(vNormal, facing) < 0.0 ? -vNormal : vNormal);
    vec3 color = vTint * (1.0 - 0.38 * checker * step(0.999, vMatched) * darkness());
    float stripe = step(0.5, fract((gl_FragCoord.x + gl_FragCoord.y) / 12.0));
    color = mix(color, mix(vec3(0.24, 0.27, 0.36), vec3(0.5, 0.55, 0.7), stripe), step(0.5, vPainted));
    vec3 lamp = normalize(vec3(-0.45, 0.65, 0.62));
    float key = clamp((dot(normal, lamp) + 0.25) / 1.25, 0.0, 1.0);
    float gloss = pow(max(dot(normal, normalize(lamp + vec3(0, 0, 1))), 0.0), 40.0);
    float rim = pow(1.0 - min(abs(normal.z), 1.0), 3.0);
    float light = (0.36 + 0.08 * normal.y) * vSky * vSky + 0.68 * key * vSky + 0.05;
    gl_FragColor = vec4(pow(pow(color, vec3(2.2)) * light + (0.08 * gloss + 0.06 * rim) * vSky, vec3(1.0 / 2.2)), 1.0);
  }`;

class Side {
  #picker = null;

  /** `arrays` are the shape's own. Those of a result join them in `show`. */
  constructor({ name, spacing }, arrays) {
    const count = arrays.position.length / 3;
    Object.assign(this, { name, count, own: { spacing, ...arrays }, isCloud: !arrays.faces.length });
    const attribute = (Type, size) => new THREE.BufferAttribute(new Type(size * count), size, Type !== Float32Array);
    this.attributes = {
      position: attribute(Float32Array, 3),
      lighting: attribute(Int8Array, 4),
      end: attribute(Float32Array, 3),
      endNormal: attribute(Int8Array, 3),
      place: attribute(Float32Array, 3),
      tint: attribute(Uint8Array, 3),
      matched: attribute(Uint8Array, 1),
      painted: attribute(Uint8Array, 1),
    };
    this.uniforms = { morph: { value: 0 }, checker: { value: 0 }, dotSize: { value: 1 } };
    const material = new THREE.ShaderMaterial({
      vertexShader: SURFACE_VERTEX,
      fragmentShader: SURFACE_FRAGMENT,
      uniforms: this.uniforms,
      defines: this.isCloud ? { CLOUD: 1 } : {},
      side: THREE.DoubleSide,
    });
    const Drawn = this.isCloud ? THREE.Points : THREE.Mesh;
    this.full = drawable(Drawn, this.attributes, arrays.faces, material);
    this.draft = arrays.draft.length ? drawable(Drawn, this.attributes, arrays.draft, material) : null;
    this.scene = new THREE.Scene().add(...[this.full, this.draft].filter(Boolean));
  }

  /** Take on a result's arrays, and lie where the three rows of `motion` put the shape. */
  show(arrays, motion = [[1, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0]]) {
    const scale = Math.hypot(...motion[0].slice(0, 3));
    const [from, normal] = [this.own.position, this.own.normal];
    const [position, lighting] = [from.slice(), normal.slice()];
    motion.forEach(([x, y, z, shift], axis) => {
      for (let i = 0, j = 0; i < from.length; i += 3, j += 4) {
        position[i + axis] = x * from[i] + y * from[i + 1] + z * from[i + 2] + shift;
        lighting[j + axis] = (0.99 * (x * normal[j] + y * normal[j + 1] + z * normal[j + 2])) / scale;
      }
    });
    Object.assign(this, { arrays: { ...this.own, ...arrays, position }, spacing: scale * this.own.spacing });
    const matched = new Uint8Array(arrays.partner.map((partner) => (partner < 0 ? 0 : 255)));
    for (const [name, values] of Object.entries({ ...arrays, position, lighting, matched })) this.set(name, values);
    this.#picker = null;
  }

  /** Give an attribute of the shaders new values, if they have one of that name. */
  set(name, values) {
    if (name in this.attributes) this.attributes[name].copyArray(values).needsUpdate = true;
  }

  set morph(share) {
    this.uniforms.morph.value = share;
    this.#picker = null;
  }

  /** A point that belongs to a vertex, carried along as that vertex morphs. */
  morphed(vertex, point = new THREE.Vector3().fromArray(this.arrays.position, 3 * vertex)) {
    const share = this.uniforms.morph.value;
    if (!share) return point;
    const [start, end] = [this.arrays.position, this.arrays.end].map((each) => new THREE.Vector3().fromArray(each, 3 * vertex));
    return point.addScaledVector(end.sub(start), share);
  }

  get picker() {
    const [{ position, end, faces }, share] = [this.arrays, this.uniforms.morph.value];
    const points = () => (share ? position.map((start, i) => start + share * (end[i] - start)) : position);
    return (this.#picker ??= new Picker(points(), faces, this.spacing));
  }
}

function drawable(Drawn, attributes, indices, material) {
  const geometry = new THREE.BufferGeometry();
  for (const [name, attribute] of Object.entries(attributes)) geometry.setAttribute(name, attribute);
  if (indices.length) geometry.setIndex(new THREE.BufferAttribute(indices, 1));
  return Object.assign(new Drawn(geometry, material), { frustumCulled: false });
}

/** The edges of a wrapped mesh, lifted towards the eye so that they show on the scan. */
function wireframe(template, edges) {
  const material = new THREE.ShaderMaterial({
    vertexShader: `
      uniform float lift;
      void main() {
        vec3 seen = (modelViewMatrix * vec4(position, 1.0)).xyz;
        gl_Position = projectionMatrix * vec4(seen - lift * normalize(seen), 1.0);
      }`,
    fragmentShader: "uniform float opacity; void main() { gl_FragColor = vec4(0.06, 0.07, 0.12, opacity); }",
    uniforms: { lift: { value: 0.5 * template.own.spacing }, opacity: { value: 0.5 } },
    transparent: true,
  });
  return drawable(THREE.LineSegments, { position: template.attributes.end }, edges, material);
}
