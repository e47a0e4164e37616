import { readFileSync } from "node:fs";
import { parquetMetadata, snappyUncompress } from "hyparquet";
import { snappyCompress } from "hyparquet-writer/src/snappy.js";
import { afterEach, expect, test } from "vitest";
import { mutated, parquetOf, seeded } from "../../../test/support/parquet.js";
import { Arena } from "../../kernels/arena.js";
import { bytesAt, kernels } from "../../kernels/heap.js";
import { loadCodec } from "./codecs.js";
import { readPageHeader } from "./page-header.js";

const arena = new Arena();
afterEach(() => arena.dispose());

/** Noise over a small or a large alphabet, runs of a short period, and repeats from near and far. */
function sample(seed, size) {
  const next = seeded(seed);
  const data = Buffer.alloc(size);
  const alphabet = [1, 2, 5, 30, 256][seed % 5];
  const longest = [6, 30, 300, 100_000][seed % 4];
  for (let at = 0; at < size; ) {
    const offset = at > 0 && next(3) > 0 ? 1 + next(Math.min(at, [20, 3000, size][next(3)])) : 0;
    for (const end = Math.min(size, at + 1 + next(longest)); at < end; at++)
      data[at] = offset ? data[at - offset] : next(1 + next(alphabet));
  }
  return data;
}

const SAMPLES = Array.from({ length: 40 }, (_, seed) =>
  sample(seed, [1, 40, 900, 5000, 70_000, 400_000, 150_000][seed % 7]),
);

/** The output, or undefined if the input was refused. The arena's guards fail a kernel that writes outside its room. */
function run(kernel, input, size) {
  const start = arena.take(size);
  const isSound = kernel(arena.copy(input), input.length, start, size);
  const output = isSound ? Buffer.from(bytesAt(start, size)) : undefined;
  arena.reset();
  return output;
}

/** A page that the reference library compressed, inside DuckDB, and what it holds: the value, after its levels and length. */
async function duckPage(data, compression) {
  const path = await parquetOf(
    `SELECT unhex('${data.toString("hex")}')`,
    `COMPRESSION ${compression}, DICTIONARY_SIZE_LIMIT 0`,
  );
  const file = readFileSync(path);
  const stored = file.subarray(Number(parquetMetadata(file).row_groups[0].columns[0].meta_data.data_page_offset));
  const start = arena.copy(stored);
  const { headerBytes, storedBytes, uncompressedBytes } = readPageHeader(start, start + stored.length, path);
  return { input: stored.subarray(headerBytes, headerBytes + storedBytes), size: uncompressedBytes };
}

const zstdPage = (data, level) => duckPage(data, `zstd, COMPRESSION_LEVEL ${level}`);
const snappyPage = (data) => ({ input: Buffer.from(snappyCompress(data)), size: data.length });

const CODECS = [
  ["snappy", kernels.decompressSnappy, snappyPage],
  ["lz4", (...args) => kernels.decompressLz4(...args) === args[3], (data) => duckPage(data, "lz4_raw")],
  ...[-5, 1, 3, 19].map((level) => [`zstd level ${level}`, kernels.decompressZstd, (data) => zstdPage(data, level)]),
];

test.each(CODECS)(
  "%s restores what another library compressed, and survives its mutants",
  async (_, kernel, compress) => {
    const next = seeded(1);
    for (const data of SAMPLES) {
      const { input, size } = await compress(data);
      expect(run(kernel, input, size)?.subarray(-data.length).equals(data)).toBe(true);
      const wrong = [
        run(kernel, input, size + 1),
        run(kernel, input, size - 1),
        run(kernel, input.subarray(0, -1), size),
      ];
      expect(wrong).toEqual([undefined, undefined, undefined]);
      for (let mutant = 0; mutant < (size < 10_000 ? 500 : 20); mutant++) run(kernel, mutated(input, next), size);
    }
  },
);

test("zstd reads frames in a row, and passes over a skippable one", async () => {
  const { input, size } = await zstdPage(SAMPLES[3], 3);
  const once = run(kernels.decompressZstd, input, size);
  const frames = Buffer.concat([input, Buffer.from("532a4d1802000000ffff", "hex"), input]);
  expect(run(kernels.decompressZstd, frames, 2 * size).equals(Buffer.concat([once, once]))).toBe(true);
});

test("snappy reads a copy with a four-byte offset", () => {
  expect(run(kernels.decompressSnappy, Buffer.from("07046162" + "1302000000", "hex"), 7).toString()).toBe("abababa");
});

test("another library restores what snappy compressed", () => {
  for (const data of SAMPLES) {
    const room = data.length + Math.ceil(data.length / 6) + 32;
    const to = arena.take(room);
    const length = kernels.compressSnappy(arena.copy(data), data.length, arena.take(65_536), to) - to;
    const output = Buffer.alloc(data.length);
    snappyUncompress(bytesAt(to, length), output);
    expect([length <= room, output.equals(data)]).toEqual([true, true]);
  }
});

test("LZ4 is read with Hadoop's framing and without", async () => {
  const { input, size } = await duckPage(SAMPLES[3], "lz4_raw");
  const sizes = Buffer.alloc(8);
  sizes.writeUInt32BE(size);
  sizes.writeUInt32BE(input.length, 4);
  const codec = await loadCodec("LZ4", "a.parquet");
  const once = run(codec, input, size);
  expect(once.subarray(-SAMPLES[3].length)).toEqual(SAMPLES[3]);
  expect(run(codec, Buffer.concat([sizes, input, sizes, input]), 2 * size)).toEqual(Buffer.concat([once, once]));
});
