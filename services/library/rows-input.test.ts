import { expect, test } from "vitest";
import { top } from "../index.js";

test("values come back as they went in", async () => {
  const rows = [
    { id: 9007199254740993n, s: 1e21, code: "7", at: new Date(0), tags: new Set(["a"]), v: Float32Array.of(0.5, 2) },
    {
      id: 2,
      s: Number.NaN,
      code: "",
      at: new Date(Number.NaN),
      late: { big: -(2n ** 63n), map: new Map([["k", true]]) },
    },
    { id: 3, s: Number.NEGATIVE_INFINITY, code: 'a\n"é"', tags: undefined, v: [Number.NaN] },
  ];
  const result = await top(rows, { score: "s" });
  const absent = { at: null, tags: null, v: null, late: null };
  expect(result.rows).toEqual([
    { ...absent, ...rows[0], rank: 1, at: "1970-01-01T00:00:00.000Z", tags: ["a"], v: [0.5, 2] },
    { ...absent, ...rows[2], rank: 2, tags: null },
    { ...absent, ...rows[1], rank: 3, at: null, late: { big: -(2n ** 63n), map: { k: true } } },
  ]);
  expect(result.columns.slice(1, 5).map(({ type }) => type)).toEqual(["bigint", "double", "string", "timestamp"]);
});

test("an async generator is read once, and its last row may bring a key", async () => {
  async function* rows() {
    for (let n = 0; n < 100_000; n++) yield { g: n % 2, n };
    yield { g: 0, n: 1e6, note: "last" };
  }
  expect((await top(rows(), { by: "g", score: "n", k: 1 })).rows).toEqual([
    { rank: 1, g: 0, n: 1e6, note: "last" },
    { rank: 1, g: 1, n: 99_999, note: null },
  ]);
});

test("`columns` names the values of arrays, and the columns of no rows", async () => {
  const options = { columns: ["id", "s"], types: { id: "string" }, score: "s" };
  expect((await top([[7, 1]], options)).rows).toEqual([{ rank: 1, id: "7", s: 1 }]);
  expect((await top([], options)).rows).toEqual([]);
});

const loop = {};
loop.self = loop;

test.each([
  [5, "Row 2 of the input is not an object"],
  [[1], "Row 2 of the input is an array"],
  [{ s: () => 1 }, "Row 2 of the input holds a function"],
  [loop, "Row 2 of the input holds itself"],
  [{ s: "oops" }, 'rows:2: column "s" holds "oops"'],
])("the row %o is refused by its number", async (row, message) => {
  await expect(top([{ s: 1 }, row], { score: "s" })).rejects.toThrow(message);
});

test("a signal stops an endless input, and an iterable's own error comes through", async () => {
  function* rows(count) {
    for (let s = 0; s < count; s++) yield { s };
    throw new RangeError("source failed");
  }
  await expect(top(rows(Infinity), { score: "s", signal: AbortSignal.timeout(20) })).rejects.toThrow(/timeout/);
  await expect(top(rows(3), { score: "s" })).rejects.toThrow(RangeError);
});
