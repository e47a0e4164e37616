/** Seeded mutants of each vector format are read or refused. In checked mode, a stray store fails the test too. */
import { expect, test } from "vitest";
import { similar } from "../../../services/index.js";
import { fileWith } from "../../../test/support/files.js";
import { mutated, seeded } from "../../../test/support/parquet.js";

const MUTANTS = Number(process.env.SHARDRANK_MUTANTS ?? 150);
const NUMBERS = [1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12];

function npy(descr, values, isByColumn = "False") {
  const header = `{'descr': '${descr}', 'fortran_order': ${isByColumn}, 'shape': (4, 3), }\n`;
  const start = Buffer.from(`\x93NUMPY\x01\0${String.fromCharCode(header.length)}\0${header}`, "latin1");
  return Buffer.concat([start, Buffer.from(values.buffer)]);
}

const fvecs = (...vectors) =>
  Buffer.concat(
    vectors
      .flatMap((vector) => [Int32Array.of(vector.length), Float32Array.from(vector)])
      .map(({ buffer }) => Buffer.from(buffer)),
  );

const FILES = {
  npy: [
    npy("<f4", Float32Array.from(NUMBERS)),
    npy("<f8", Float64Array.from(NUMBERS), "True"),
    npy("|u1", Uint8Array.from(NUMBERS)),
    npy(">i2", Int16Array.from(NUMBERS)),
  ],
  fvecs: [fvecs([1, 2, 3], [4, 5, 6], [7, 8, 9]), fvecs([1], [2], [3], [4])],
  libsvm: ["1 1:0.5 3:2\n-1 2:1e3 3:4 # note\n0 7:1\n", "2 qid:1 1:1 20:2.5\n1,3 qid:2 20:-1\n"].map((text) =>
    Buffer.from(text),
  ),
};

test.each(Object.keys(FILES))("mutants of %s files are searched, or refused as bad input", async (format) => {
  const next = seeded(format.length);
  const outcomes = new Set();
  for (let round = 0; round < MUTANTS; round++) {
    const whole = mutated(FILES[format][round % FILES[format].length], next);
    const data = next(6) === 0 ? whole.subarray(0, next(whole.length)) : whole;
    const options = { k: 2, metric: ["cosine", "euclid", "dot"][next(3)], onBadRow: next(2) ? "skip" : "fail" };
    const outcome = await similar(fileWith(data, `v.${format}`), options).then(
      () => "read",
      (error) => (error.name === "InputError" ? "refused" : `${error.stack} for ${data.toString("hex")}`),
    );
    outcomes.add(outcome);
  }
  expect([...outcomes].sort()).toEqual(["read", "refused"]);
});
