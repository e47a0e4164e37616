import fc from "fast-check";
import { expect, test } from "vitest";
import { Arena } from "../../kernels/arena.js";
import { range } from "../../model/collections.js";
import { rowAt, writeStrings } from "../batch/vector.js";
import { Cutoffs } from "./cutoffs.js";

const prefix = fc.oneof(
  fc.bigInt(1n, 60n),
  fc.bigInt(2n ** 63n - 3n, 2n ** 63n + 3n),
  fc.bigInt(2n ** 64n - 3n, 2n ** 64n - 1n),
);
const rows = fc.array(fc.record({ group: fc.constantFrom("a", "b"), prefix }), { maxLength: 80, size: "max" });

test("a batch keeps exactly the rows that reach their group's k-th best prefix so far", () => {
  const limits = fc.oneof(fc.integer({ min: 1, max: 5 }), fc.integer({ min: 30, max: 35 }));
  const property = fc.property(limits, fc.boolean(), fc.array(rows), (limit, isDistinct, batches) => {
    fc.pre(!isDistinct || limit <= 32);
    const [arena, cutoffs] = [new Arena(), new Cutoffs(limit, isDistinct ? "dense_rank" : "row_number")];
    const seen = { a: [], b: [] };
    for (const batch of batches) {
      for (const row of batch) seen[row.group].push(row.prefix);
      const cutoff = (group) =>
        BigUint64Array.from(isDistinct ? new Set(seen[group]) : seen[group]).sort()[limit - 1] ?? 2n ** 64n;
      const keys = writeStrings(
        batch.map((row) => row.group),
        arena,
      );
      const prefixes = arena.copy(new Uint8Array(BigUint64Array.from(batch, (row) => row.prefix).buffer));
      const { kept } = cutoffs.keepBest(keys, prefixes, batch.length, arena);
      expect(range(kept.count).map((item) => rowAt(kept, item))).toEqual(
        range(batch.length).filter((row) => batch[row].prefix <= cutoff(batch[row].group)),
      );
    }
    for (const owned of [arena, cutoffs]) owned.dispose();
  });
  fc.assert(property, { seed: 1 });
});
