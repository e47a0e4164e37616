import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { top } from "../../../services/index.js";
import { askDuckDb } from "../../../test/support/duckdb.js";
import { fileWith, folderWith } from "../../../test/support/files.js";
import { readTable } from "../../../test/support/read-table.js";
import { pluck, written } from "../../../test/support/results.js";
import { typeName } from "../../model/types.js";

const json = (text) => fileWith(text, "input.jsonl");
const linesOf = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");
const typesOf = async (text) => (await readTable(text, "a.jsonl")).columns.map(({ type }) => typeName(type));
/** Longer than any sample. */
const filler = Array.from(
  { length: 60_000 },
  (_, row) => `{"id":${row},"s":${row % 1000},"t":{"a":1},"n":null}\n`,
).join("");

test("keys may come in any order, twice or not at all", async () => {
  const { rows } = await readTable(
    '{"a":1,"b":"x"}\n{ "b" : "y" , "a" : 2 }\r\n\n{}\n{"a":3,"\\u0061":null,"c":true}',
    "a.jsonl",
  );
  expect(rows).toEqual([
    ["1", "x", null],
    ["2", "y", null],
    [null, null, null],
    [null, null, "true"],
  ]);
});

test("a string stays a string, and a number keeps its digits", async () => {
  const text = '{"s":9007199254740992,"c":"007","d":"7","p":1.50}\n{"s":9007199254740993,"c":"1","d":"8","p":1e-7}\n';
  expect(await written(top, json(text), { score: "s" }, "out.jsonl")).toBe(
    '{"rank":1,"s":9007199254740993,"c":"1","d":"8","p":1e-7}\n{"rank":2,"s":9007199254740992,"c":"007","d":"7","p":1.50}\n',
  );
});

test.each([
  ["1 -9223372036854775808 null", "bigint"],
  ["1 9223372036854775808", "decimal"],
  ["1 2.5", "untyped"],
  ["1 1E5", "decimal"],
  ["1.5 NaN -Infinity", "double"],
  ['1 "oops"', "untyped"],
  ["true false", "boolean"],
  ["[1] [] [2.5]", "array<double>"],
  ['{"x":1} {"y":["a"]}', "struct<x:bigint,y:array<string>>"],
  ["[1] 2", "string"],
])("the values %s are of the type %s, in either order", async (values, type) => {
  const lines = values.split(" ").map((value) => `{"v":${value}}\n`);
  expect(await typesOf(lines.join(""))).toEqual([type]);
  if (!type.startsWith("struct")) expect(await typesOf(lines.reverse().join(""))).toEqual([type]);
});

test("nested values get one spelling", async () => {
  const text = `{"t":{"a": 1, "b": ["x y", "é"]},"l":[1.5, NaN]}\n{"t":{"b":["x y","\\u00e9"],"a":1},"l":[ ]}\n{"t":{"a":2}}`;
  expect((await readTable(text, "a.jsonl")).rows).toEqual([
    ['{"a":1,"b":["x y","é"]}', '[1.5,"NaN"]'],
    ['{"a":1,"b":["x y","é"]}', "[]"],
    ['{"a":2,"b":null}', null],
  ]);
});

test("an object with very many keys is a map", async () => {
  const { columns, rows } = await readTable(
    linesOf(Array.from({ length: 300 }, (_, row) => ({ m: { [`k${row}`]: row } }))),
    "a.jsonl",
  );
  expect(typeName(columns[0].type)).toBe("map<string,bigint>");
  expect([rows[0], rows[299]]).toEqual([['[["k0",0]]'], ['[["k299",299]]']]);
});

describe.each([
  ["a new key", '{"id":-1,"s":5000,"late":"x"}', { late: "x" }],
  ["a fraction", '{"id":-1,"s":2000000.5}', { s: 2000000.5 }],
  ["a new nested key", '{"id":-1,"s":5000,"t":{"a":2,"b":3}}', { t: { a: 2, b: 3 } }],
  ["the first string", '{"id":-1,"s":5000,"n":"7"}', { n: "7" }],
])("%s", (_, odd, expected) => {
  test("gives the same result after the sample as inside it", async () => {
    const [first] = filler.split("\n", 1);
    const early = await top(json(`${first}\n${odd}\n${filler}`), { score: "s", k: 3 });
    const late = await top(json(`${first}\n${filler}${odd}\n`), { score: "s", k: 3, splitSize: "500KB" });
    expect(late.rows[0]).toMatchObject(expected);
    expect([late.rows, late.columns]).toEqual([early.rows, early.columns]);
  });
});

test("a job may rank by a key that only the last row has", async () => {
  expect(await pluck(top(json(`${filler}{"id":-1,"late":1}`), { score: "late", k: 1 }), "id")).toEqual([-1]);
});

test("a stray word among numbers is an error, never text order", async () => {
  await expect(top(json(`${filler}{"s":"oops"}`), { order: "s" })).rejects.toThrow(
    /input.jsonl:60001: column "s" holds "oops"/,
  );
});

test("files are typed as if they were one", async () => {
  const folder = folderWith({
    "a.jsonl": '{"s":9,"t":{"a":1}}',
    "b.json.gz": gzipSync('{"t":{"b":2},"s":"10"}'),
    "c.jsonl": "",
  });
  expect((await top(folder, { order: "s desc" })).rows).toEqual([
    { rank: 1, s: 10, t: { a: null, b: 2 } },
    { rank: 2, s: 9, t: { a: 1, b: null } },
  ]);
});

test("an array, or indented objects, read as lines do", async () => {
  const rows = Array.from({ length: 20_000 }, (_, id) => ({
    id,
    text: "é\n".repeat(id % 9),
    flag: id % 2 === 0,
    list: [id],
  }));
  const expected = (await readTable(linesOf(rows), "a.jsonl")).rows;
  const indented = rows.map((row) => JSON.stringify(row, null, 2)).join("\n");
  for (const text of [JSON.stringify(rows), `\ufeff${JSON.stringify(rows, null, "\t")}\n`, indented]) {
    expect((await readTable(text, "a.json")).rows).toEqual(expected);
  }
});

test.each([
  ['{"a":1}\n{"a":01}', /:2: the JSON is wrong at "1}"/],
  ['{"a":1}\n{"a":"x', /:2: the JSON is cut short/],
  ['{"a":1}\n{"a":1},', /:2: the JSON is wrong at ","/],
  ['{"a":1}\n[1]', /:2: a row must be a JSON object/],
  ['[{"a":1},\n{"a":2}', /:2: the JSON is cut short/],
  ['[{"a":1},\n]', /:2: a row must be a JSON object/],
  ['[{"a":1}]\n{"a":2}', /:2: the JSON is wrong/],
  [`{"a":${"[".repeat(100_000)}`, /:1: a value is nested deeper than the limit of 64/],
  [Buffer.from('{"a":1}\n{"a":"\xe9"}', "latin1"), /:2: the text is not valid UTF-8/],
])("bad input %# is refused with its line", async (text, message) => {
  await expect(readTable(text, "a.jsonl")).rejects.toThrow(message);
});

test("a skipped row is counted, and leaves no trace", async () => {
  const { rows, report } = await top(json('{"s":1}\n{"s":"x","b":9,\n{"c":2}\nnull\n'), {
    score: "s",
    onBadRow: "skip",
  });
  expect(rows).toEqual([
    { rank: 1, s: 1, c: null },
    { rank: 2, s: null, c: 2 },
  ]);
  expect(report).toMatchObject({ rowsSkipped: 2, firstSkipped: expect.stringContaining("input.jsonl:2") });
});

test("random rows read as JSON.parse reads them, at any split size", async () => {
  const value = fc.oneof(
    fc.string({ unit: "binary" }),
    fc.integer(),
    fc.double({ noNaN: true, noDefaultInfinity: true }),
    fc.boolean(),
    fc.constant(null),
  );
  const key = fc.constantFrom("a", "A", "b", 'q"', "é", "a key that is longer than the thirty-two bytes of a lead");
  const rows = fc.array(fc.array(fc.tuple(key, value), { minLength: 1 }).map(Object.fromEntries), { minLength: 1 });
  const check = async (objects, splitBytes) => {
    const { columns, rows } = await readTable(linesOf(objects), "a.jsonl", { splitBytes });
    expect(rows).toEqual(objects.map((row) => columns.map(({ name }) => row[name]?.toString() ?? null)));
  };
  await fc.assert(fc.asyncProperty(rows, fc.integer({ min: 1, max: 300 }), check), { seed: 1, numRuns: 150 });
});

test("a ranking agrees with DuckDB", async () => {
  const path = json(filler);
  const expected = await askDuckDb(
    `SELECT id::INT FROM '${path}' QUALIFY row_number() OVER (PARTITION BY s ORDER BY id DESC) <= 2 ORDER BY s, id DESC`,
  );
  expect(await pluck(top(path, { by: "s", score: "id", k: 2, splitSize: "300KB" }), "id")).toEqual(expected.flat());
});
