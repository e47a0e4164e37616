import fc from "fast-check";
import { expect, test } from "vitest";
import { Arena } from "../../kernels/arena.js";
import { int32s, kernels } from "../../kernels/heap.js";
import { range } from "../../model/collections.js";
import { gather, pointerList, selectionOf, spanLength, spanStart, writeStrings } from "../batch/vector.js";
import { GroupTable } from "./group-table.js";

test("coded keys get the ids that their text gets, across dictionaries and clearings", () => {
  const dictionaries = [
    ["a", "b", "c"],
    ["c", "x", "a", "a", "long enough to be hashed"],
  ].map((words) => ({ words, count: words.length }));
  const batch = fc.record({ which: fc.nat(1), picks: fc.array(fc.nat(99)), clears: fc.boolean() });
  const property = fc.property(fc.array(batch), (batches) => {
    const [arena, coded, plain] = [new Arena(), new GroupTable(), new GroupTable()];
    for (const { which, picks, clears } of batches) {
      const dictionary = dictionaries[which];
      const codes = picks.map((pick) => (pick % (dictionary.count + 1)) - 1);
      const spans = writeStrings(
        codes.map((code) => dictionary.words[code] ?? null),
        arena,
      );
      const keys = { dictionary, codes: pointerList(codes, arena), keysOf: (pick) => gather(spans, 8, pick, arena) };
      const ids = (pointer) => [...int32s.subarray(pointer >> 2, (pointer >> 2) + codes.length)];
      expect(ids(coded.find(keys, codes.length, arena))).toEqual(ids(plain.find(spans, codes.length, arena)));
      if (clears) for (const table of [coded, plain]) table.clear();
    }
    for (const owned of [arena, coded, plain]) owned.dispose();
  });
  fc.assert(property, { seed: 1 });
});

test("keys of a few digits get their ids in order of first sight, or -1 if they are only looked up", () => {
  const digits = fc.oneof(fc.stringMatching(/^[0-9]{0,5}$/), fc.constant(null));
  const odd = fc.constantFrom("9999999", "00000001", "1a", "/", ":", "1\0", "-1", "1.0", "１");
  const batch = fc.tuple(fc.array(digits, { minLength: 32, maxLength: 90 }), fc.option(odd, { freq: 2 }), fc.boolean());
  const property = fc.property(fc.array(batch), (batches) => {
    const [arena, table, known] = [new Arena(), new GroupTable(), new Map()];
    for (const [usual, last, inserts] of batches) {
      const keys = [...usual, last];
      for (const key of keys) if (inserts && !known.has(key)) known.set(key, known.size);
      const ids = table.find(writeStrings(keys, arena), keys.length, arena, inserts) >> 2;
      expect([...int32s.subarray(ids, ids + keys.length)]).toEqual(keys.map((key) => known.get(key) ?? -1));
    }
    for (const owned of [arena, table]) owned.dispose();
  });
  fc.assert(property, { seed: 1 });
});

// If slots went by the hash that picks partitions, these keys would form one run of slots, at quadratic cost.
test("the long keys of one partition spread over the whole table", () => {
  const [arena, table] = [new Arena(), new GroupTable()];
  const rows = 20_000;
  let added = 0;
  for (let first = 0; added < 300_000; first += rows) {
    arena.reset();
    const keys = writeStrings(
      range(rows).map((row) => `customer-number-${first + row}`),
      arena,
    );
    const own = range(rows).filter((row) => kernels.partitionOf(spanStart(keys, row), spanLength(keys, row), 6) === 0);
    table.find(gather(keys, 8, selectionOf(own, arena), arena), own.length, arena);
    added += own.length;
  }
  expect(table.size).toBe(added);
  for (const owned of [arena, table]) owned.dispose();
}, 30_000);
