// The arrays that page.py packs.

const ARRAY_TYPES = { float32: Float32Array, uint32: Uint32Array, int32: Int32Array, uint8: Uint8Array, int8: Int8Array };

/** The inverse of `packed` in page.py. */
async function unpacked({ type, data }) {
  const text = atob(data);
  const compressed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) compressed[i] = text.charCodeAt(i);
  const stream = new Blob([compressed]).stream().pipeThrough(new DecompressionStream("deflate"));
  const planes = new Uint8Array(await new Response(stream).arrayBuffer());
  const size = ARRAY_TYPES[type].BYTES_PER_ELEMENT;
  const [bytes, count] = [new Uint8Array(planes.length), planes.length / size];
  for (let plane = 0; plane < size; plane++) {
    for (let i = 0; i < count; i++) bytes[i * size + plane] = planes[plane * count + i];
  }
  return new ARRAY_TYPES[type](bytes.buffer);
}

async function unpackedArrays(arrays) {
  const entries = Object.entries(arrays).map(async ([name, array]) => [name, await unpacked(array)]);
  return Object.fromEntries(await Promise.all(entries));
}

function unpackedResults(results) {
  return Promise.all(results.map(async (each) => ({ ...each, sides: await Promise.all(each.sides.map(unpackedArrays)) })));
}

/** RGB bytes for values from 0 to 1, as `Ramp` in ramps.py gives them; `grey` for NaN. */
function rampColors(shares, ramp, grey) {
  const stops = ramp.map((stop) => [1, 3, 5].map((at) => parseInt(stop.slice(at, at + 2), 16)));
  const colors = new Uint8Array(3 * shares.length);
  shares.forEach((share, vertex) => {
    if (Number.isNaN(share)) return colors.set(grey, 3 * vertex);
    const place = Math.max(0, Math.min(share, 0.9999)) * (stops.length - 1);
    const [low, high] = [stops[Math.floor(place)], stops[Math.floor(place) + 1]];
    for (let i = 0; i < 3; i++) colors[3 * vertex + i] = low[i] + (place % 1) * (high[i] - low[i]) + 0.5;
  });
  return colors;
}
