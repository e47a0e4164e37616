import { gzipSync } from "node:zlib";
import { describe, expect, test } from "vitest";
import { similar, top } from "../../../services/index.js";
import { fileWith } from "../../../test/support/files.js";
import { fvecsOf, npyFile } from "../../../test/support/vectors.js";
import { looksLikeLibsvm } from "./detect.js";

/** The file's vectors, as a search against the origin selects them, after checking that it scored those very vectors. */
async function read(path, options = {}) {
  const origin = [{ vector: [0, 0, 0] }];
  const { rows } = await similar(origin, path, { vector: "vector", metric: "manhattan", select: "vector", ...options });
  for (const { score, vector } of rows)
    expect(Number(score)).toBe(vector.reduce((sum, value) => sum + Math.abs(value), 0));
  return rows.sort((a, b) => a.item_id - b.item_id).map((row) => row.vector);
}

const NUMBERS = [1, 2, 3, 40, 0, 100];
const VECTORS = [NUMBERS.slice(0, 3), NUMBERS.slice(3)];

describe(".npy", () => {
  const ARRAYS = {
    "|u1": Uint8Array,
    "|i1": Int8Array,
    "<u2": Uint16Array,
    "<i2": Int16Array,
    "<u4": Uint32Array,
    "<i4": Int32Array,
    "<u8": BigUint64Array,
    "<i8": BigInt64Array,
    "<f4": Float32Array,
    "<f8": Float64Array,
  };
  const npy = (...parts) => fileWith(npyFile(...parts), "v.npy");

  test.each(Object.keys(ARRAYS))("of %s", async (descr) => {
    const data = ARRAYS[descr].from(NUMBERS, /[ui]8/.test(descr) ? BigInt : Number);
    expect(await read(npy(descr, [2, 3], data))).toEqual(VECTORS);
  });

  test("of half floats", async () => {
    const halves = Uint16Array.of(0x3c00, 0xc100, 0x7bff, 0x0001, 0, 0x3555);
    expect((await read(npy("<f2", [2, 3], halves))).flat()).toEqual([1, -2.5, 65504, 2 ** -24, 0, 0.333251953125]);
  });

  test("that is big-endian, stored by column, of three axes or of one, under any split", async () => {
    const swapped = Buffer.from(Float32Array.from(NUMBERS).buffer).swap32();
    for (const splitSize of [undefined, 7, 135]) {
      expect(await read(npy(">f4", [2, 3], swapped), { splitSize })).toEqual(VECTORS);
      expect(await read(npy("<f4", [2, 3], Float32Array.of(1, 40, 2, 0, 3, 100), true), { splitSize })).toEqual(
        VECTORS,
      );
    }
    expect(await read(npy("|u1", [2, 3, 1], Uint8Array.from(NUMBERS)))).toEqual(VECTORS);
    expect(await read(npy("|u1", [3, ""], Uint8Array.of(1, 2, 3)))).toEqual([[1, 2, 3]]);
  });

  test("names what is wrong with it", async () => {
    const data = Float32Array.of(1, 2, 3, 4, Number.NaN, 6);
    await expect(read(npy("<f4", [2, 3], data))).rejects.toThrow(/v.npy:2: component 2 of the vector is "NaN"/);
    await expect(read(npy("<f4", [3, 3], data))).rejects.toThrow(/v.npy has 152 bytes, but its header calls for 164/);
    await expect(read(npy("<c8", [1, 3], data))).rejects.toThrow(/v.npy holds "<c8"/);
    await expect(read(npy("|O", [1, 3], data))).rejects.toThrow(/v.npy holds "\|O"/);
    await expect(read(fileWith("a,b\n1,2\n3,4\n5,6\n", "v.npy"))).rejects.toThrow(/is not a .npy file/);
  });
});

describe(".fvecs", () => {
  test.each([undefined, 5, 16])("split at %s bytes", async (splitSize) => {
    const fvecs = (content) => read(fileWith(content, "v.fvecs"), { splitSize });
    expect(await fvecs(fvecsOf(VECTORS))).toEqual(VECTORS);
    await expect(fvecs(fvecsOf([...VECTORS, [1, 2], ...VECTORS]))).rejects.toThrow(
      /v.fvecs:3: the vector has 2 components/,
    );
    await expect(fvecs(fvecsOf(VECTORS).subarray(0, -2))).rejects.toThrow(/v.fvecs:2: the file ends inside/);
  });
});

describe("libsvm", () => {
  const text = "# a comment\n+1 qid:7 1:0.5 3:-2e0 \r\n\n-1 qid:8 2:1 # a remark\n3,4 qid:9\n1:4";

  test("has a label, features and perhaps a query id, under any split", async () => {
    const wanted = [
      ["+1", "1:0.5 3:-2e0", 7],
      ["-1", "2:1", 8],
      ["3,4", "", 9],
      [null, "1:4", null],
    ];
    const rows = async (path, splitSize) =>
      (await top(path, { order: "qid", splitSize })).rows.map((row) => [row.label, row.features, row.qid]);
    for (const splitSize of [undefined, 3, 11]) expect(await rows(fileWith(text, "data"), splitSize)).toEqual(wanted);
    expect(await rows(fileWith(gzipSync(text), "data.gz"))).toEqual(wanted);
  });

  test.each(["stray", "2:x", "2:1,5"])("names the line of the feature %s", (feature) =>
    expect(similar(fileWith(`1 1:1\n0 1:1 ${feature}\n`, "v.libsvm"))).rejects.toThrow(
      `v.libsvm:2: the feature "${feature}"`,
    ),
  );

  test("is told from tables", () => {
    expect(["1 1:0.5 2:1\n", "-1 3:1 4:"].map(looksLikeLibsvm)).toEqual([true, true]);
    expect(["a,b\n", "1,2\n", "1 2 3\n", "7\t12:30\n", "1 12:30:05\n", ""].filter(looksLikeLibsvm)).toEqual([]);
  });
});
