import { gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readTable } from "../../../test/support/read-table.js";
import { InputError } from "../../model/errors.js";

const RUNS = Number(process.env.SHARDRANK_FUZZ_RUNS ?? 400);
const splitSizes = fc.integer({ min: 1, max: 150 });
const holds = (...parts) => fc.assert(fc.asyncProperty(...parts), { seed: 7, numRuns: RUNS });

const TOKENS = [
  ...'"",,;\n\n\r\t \\{}[]:-.e09\0\x01\x02\x03\xff\xc3',
  "\\u",
  "\\ud83d",
  "\\N",
  "null",
  '"a":',
  "\r\n",
  " ".repeat(61),
];

/** The sample with some stretches replaced by tokens, or by other stretches of itself. */
function mutationsOf(sample) {
  const text = Buffer.from(sample).toString("latin1");
  const place = fc.noBias(fc.nat(text.length));
  const insert = fc.oneof(
    fc.constantFrom("", ...TOKENS),
    fc.tuple(place, fc.nat(20)).map(([at, length]) => text.slice(at, at + length)),
  );
  const edit = (edited, [at, length, part]) => edited.slice(0, at) + part + edited.slice(at + length);
  return fc
    .array(fc.tuple(place, fc.nat(3), insert), { minLength: 1, maxLength: 4 })
    .map((edits) => Buffer.from(edits.reduce(edit, text), "latin1"));
}

/** The rows, or the place and kind of a refusal. Any other failure, such as a trap, is thrown. */
const outcomeOf = (reading) =>
  reading.then(
    ({ rows, skipped }) => ({ rows, skipped }),
    (error) => (error instanceof InputError ? { message: error.message } : Promise.reject(error)),
  );

const CSV = 'g,text,s\na,"x\ny, ""z""",1.5\né,5" disk,-2\r\n\n, ,\nb, "q" ,\\N\n'.concat("c,plain,3\n".repeat(6));
const JSON_LINES =
  '{"a":1,"b":"x\\n\\u00e9","c":[1.5e3,null]}\n{"d":{"e":true,"f":[{"g":"é"}]}, "a": -20}\n{"a":3,"b":"y"}\n'.repeat(2);

test.each([
  ["a.csv", CSV, {}],
  ["a.dat", CSV.replaceAll(",", "::"), { delimiter: "::" }],
  ["b.csv", "Day;Price\r09.03.2024;1.234,5\r10.03.2024 14:05;-2,5e3\r".repeat(3), { dateFormat: "dd.MM.yyyy" }],
  [
    "000000_0",
    "1\x01a\x02b\x01k\x031\x02j\x032\n\\N\x01\x01\\N\n".repeat(4),
    { inputFormat: "hive", columns: "n,l,m", types: "l=array<string>,m=map<string,int>" },
  ],
  ["a.jsonl", JSON_LINES, {}],
  ["b.jsonl", JSON_LINES, { types: "b=array<int>,c=map<string,int>,d=struct<f:int>" }],
  ["a.json", `[${JSON_LINES.trim().replaceAll("\n", ",\n")}]`, {}],
  ["a.csv.gz", gzipSync(CSV), {}],
])("a damaged %s is read or refused, in the same way at any split size", async (name, sample, options) => {
  await holds(mutationsOf(sample), splitSizes, fc.constantFrom("fail", "skip"), async (data, splitBytes, onBadRow) => {
    const whole = await outcomeOf(readTable(data, name, { ...options, onBadRow }));
    expect(await outcomeOf(readTable(data, name, { ...options, onBadRow, splitBytes }))).toEqual(whole);
  });
});

test("a line of JSON is a row exactly if JSON.parse takes it for an object", async () => {
  const isObject = (line) => {
    try {
      return JSON.parse(line)?.constructor === Object;
    } catch {
      return false;
    }
  };
  const utf8 = mutationsOf(JSON_LINES).map((data) => `{"a":0}\n${data}`.replaceAll("\r", " "));
  await holds(utf8, async (text) => {
    const lines = text.split("\n").filter((line) => /[^ \t]/.test(line));
    const { rows, skipped } = await readTable(text, "a.jsonl", { onBadRow: "skip" });
    expect([rows.length, skipped]).toEqual([
      lines.filter(isObject).length,
      lines.filter((line) => !isObject(line)).length,
    ]);
  });
});

/** RFC 4180, with the documented rules for spaces, NULL and blank rows. */
function referenceRows(text, delimiter) {
  const cell = new RegExp(`(?: *"((?:[^"]|"")*)" *\\r?|([^\\n]*?))(${delimiter}|\\n)`, "y");
  const rows = [[]];
  for (let match = cell.exec(text); match; match = cell.exec(text)) {
    const [, inQuotes, bare, end] = match;
    rows.at(-1).push(inQuotes?.replaceAll('""', '"') ?? (bare.replace(/^ +|[ \r]+$/g, "") || undefined));
    if (end === "\n") rows.push([]);
  }
  const isMark = (value) => value === undefined || value === "\\N";
  return rows
    .filter((row) => row.some((value) => value !== undefined))
    .map((row) => row.map((value) => (isMark(value) ? null : value)));
}

test.each([",", "\t", "::", "¦"])("cells between %j read as a plain parser reads them", async (delimiter) => {
  const textOf = (...units) =>
    fc.string({ unit: fc.constantFrom("a", "é", " ", "x".repeat(29), ...units), maxLength: 6 });
  const spaces = fc.constantFrom("", "", " ");
  const cell = fc.oneof(
    fc.constant("\\N"),
    textOf('5"', "b:c"),
    fc
      .tuple(spaces, textOf('""', "\n", "\r\n", delimiter), spaces)
      .map(([before, text, after]) => `${before}"${text}"${after}`),
  );
  const line = fc.tuple(fc.array(cell, { minLength: 3, maxLength: 3 }), fc.constantFrom("\n", "\n", "\r\n", "\n\n"));
  await holds(fc.array(line, { maxLength: 8 }), splitSizes, async (lines, splitBytes) => {
    const text = lines.map(([cells, end]) => cells.join(delimiter) + end).join("");
    const { rows } = await readTable(text, "a.csv", { delimiter, columns: "a,b,c", quotes: true, splitBytes });
    expect(rows).toEqual(referenceRows(text, delimiter));
  });
});
