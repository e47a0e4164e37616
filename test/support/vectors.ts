/** Writers of vector files, and a brute-force search that shares no code with the product. */

/** Uniform in [0, 1), by Mulberry32. */
export function seeded(seed) {
  let state = seed;
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
}

export const gaussian = (random) => Math.sqrt(-2 * Math.log(1 - random())) * Math.cos(2 * Math.PI * random());

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index));

export function npyFile(descr, shape, data, isByColumn = false) {
  const header = `{'descr': '${descr}', 'fortran_order': ${isByColumn ? "True" : "False"}, 'shape': (${shape},), }`;
  const start = Buffer.from(`\x93NUMPY\x01\x00\x76\x00${header.padEnd(117)}\n`, "latin1");
  return Buffer.concat([start, new Uint8Array(data.buffer, data.byteOffset, data.byteLength)]);
}

export const npyOf = (vectors) =>
  npyFile("<f8", [vectors.length, vectors[0].length], Float64Array.from(vectors.flat()));

export const fvecsOf = (vectors) =>
  Buffer.concat(
    vectors.flatMap((vector) =>
      [Int32Array.of(vector.length), Float32Array.from(vector)].map((part) => Buffer.from(part.buffer)),
    ),
  );

export const isDistance = (metric) => ["euclid", "manhattan", "hamming"].includes(metric);

/** The textbook formulas, summed from left to right. */
export function plainScore(metric, a, b) {
  let [dot, aa, bb, squares, gaps, both, either, differing] = [0, 0, 0, 0, 0, 0, 0, 0];
  for (let index = 0; index < a.length; index++) {
    const x = a[index];
    const y = b[index];
    dot += x * y;
    aa += x * x;
    bb += y * y;
    squares += (x - y) * (x - y);
    gaps += Math.abs(x - y);
    if (x !== 0 && y !== 0) both++;
    if (x !== 0 || y !== 0) either++;
    if (x !== y) differing++;
  }
  if (metric === "dot") return dot;
  if (metric === "euclid") return Math.sqrt(squares);
  if (metric === "manhattan") return gaps;
  if (metric === "hamming") return differing;
  if (metric === "jaccard") return either === 0 ? 1 : both / either;
  const cosine = aa === 0 || bb === 0 ? 0 : Math.max(-1, Math.min(1, dot / Math.sqrt(aa) / Math.sqrt(bb)));
  return metric === "cosine" ? cosine : 1 - Math.acos(cosine) / Math.PI;
}

/** Rows of [rank, score, query, item]. `score` and `allows` take row numbers. */
export function bruteForce(
  queryCount,
  itemCount,
  score,
  { metric = "cosine", k = 10, threshold, allows = () => true },
) {
  const nearness = isDistance(metric) ? -1 : 1;
  return times(queryCount, (query) => {
    const pairs = [];
    for (let item = 0; item < itemCount; item++) {
      if (!allows(query, item)) continue;
      const value = score(query, item) + 0;
      if (threshold === undefined || nearness * value >= nearness * threshold) pairs.push([value, item]);
    }
    pairs.sort((a, b) => Math.sign(k) * nearness * (b[0] - a[0]) || a[1] - b[1]);
    return pairs.slice(0, Math.abs(k)).map(([value, item], place) => [place + 1, value, query, item]);
  }).flat();
}

/** The rows of a result whose ids are numbers. */
export const numbersOf = (csv) =>
  csv
    .trimEnd()
    .split("\n")
    .slice(1)
    .map((line) => line.split(",").map(Number));
