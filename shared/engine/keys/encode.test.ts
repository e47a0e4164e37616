import fc from "fast-check";
import { expect, test } from "vitest";
import { Arena } from "../../kernels/arena.js";
import { int64s } from "../../kernels/heap.js";
import { KeyFlag, KeyKind } from "../../kernels/layout.js";
import { spanBytes, textVector, writeStrings } from "../batch/vector.js";
import { encodeKeys, encodePrefixes } from "./encode.js";

const oddCell = fc.oneof(
  fc.constantFrom(null, "", "0", "00", "-0", "NA", "1e3", "9:", "/1", "99999999", "100000000"),
  fc.stringMatching(/^[-+]?\d{0,20}(\.\d{0,20})?$/),
);
const shortInteger = fc.stringMatching(/^[1-9]\d{0,7}$/);

// Prefixes come from whichever loop suits the batch, and keys from another. A cut-off is sound only if they agree.
test("a number's prefix is the start of its key, whatever else its batch holds", () => {
  const batches = fc.constantFrom(0, 1, 20).chain((weight) =>
    fc.array(fc.oneof({ arbitrary: shortInteger, weight: 20 }, { arbitrary: oddCell, weight }), {
      maxLength: 200,
      size: "max",
    }),
  );
  const arena = new Arena();
  const property = fc.property(batches, fc.constantFrom(0, KeyFlag.Descending, KeyFlag.NullsFirst), (cells, flags) => {
    arena.reset();
    const vector = textVector(writeStrings(cells, arena));
    const encoding = { type: "untyped", kind: KeyKind.Number, flags };
    const { words } = encodePrefixes(vector, encoding, cells.length, arena);
    const keys = encodeKeys(vector, encoding, cells.length, arena);
    expect(cells.map((_, row) => int64s[(words >> 3) + row])).toEqual(
      cells.map((_, row) => spanBytes(keys, row).readBigInt64BE()),
    );
  });
  fc.assert(property, { seed: Number(process.env.SEED ?? 1), numRuns: Number(process.env.RUNS ?? 100) });
  arena.dispose();
});
