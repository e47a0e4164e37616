import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { sql, top } from "../../../services/index.js";
import { fileWith, folderWith } from "../../../test/support/files.js";

async function written(input, name, options) {
  const output = join(folderWith(), name);
  await top(input, { ...options, output });
  return output;
}

const withGaps = (gap) =>
  fileWith(
    `s,n,x,day,ok,country\n3,7,1.5,2024-01-02,TRUE,US\n2,${gap},${gap},${gap},${gap},NA\n1,8,2,2024-01-03,FALSE,\n`,
  );

test.each(["NA", "N/A", "null", '""'])(
  "%s among numbers, times or booleans comes out as an empty cell does",
  async (gap) => {
    const [clean, saved] = [withGaps(""), withGaps(gap)];
    const { rows } = await top(saved, { score: "s" });
    expect(rows[0]).toEqual({ rank: 1, s: 3, n: 7, x: 1.5, day: "2024-01-02", ok: true, country: "US" });
    expect(rows[1]).toEqual({ rank: 2, s: 2, n: null, x: null, day: null, ok: null, country: "NA" });
    for (const name of ["out.jsonl", "out.parquet"]) {
      const [ours, expected] = await Promise.all([saved, clean].map((input) => written(input, name, { score: "s" })));
      expect(readFileSync(ours).equals(readFileSync(expected))).toBe(true);
    }
  },
);

test("NA with nothing beside it is text, and NaN among fractions is a double", async () => {
  const { rows } = await top(fileWith("s,country,name,x\n2,NA,Nan,NaN\n1,NA,,0.5\n"), { score: "s" });
  expect(rows[0]).toEqual({ rank: 1, s: 2, country: "NA", name: "Nan", x: Number.NaN });
  expect(rows[1].x).toBe(0.5);
});

test("Inf among numbers makes them doubles, unless that would round one", async () => {
  const input = fileWith("s,x,id,word\n3,-Inf,inf,Inf\n2,7,9007199254740993,\n1,infinity,1,\n");
  const { rows } = await top(input, { score: "s" });
  expect(rows.map(({ x }) => x)).toEqual([-Infinity, 7, Infinity]);
  expect([rows[0].word, rows[1].id]).toEqual(["Inf", "9007199254740993"]);
});

test.each(["out.csv", "out.tsv"])("rows of nothing but NULLs read back from %s", async (name) => {
  const rows = [null, "x\n,,\n\t\t\n", null, null, "y", null].map((a) => ({ a, b: null, c: null }));
  for (const columns of ["a", "a, b, c"]) {
    const output = join(folderWith(), name);
    await sql(`SELECT ${columns} FROM t`, { table: { t: rows }, output });
    expect((await sql("SELECT a FROM t", { table: { t: output } })).rows).toEqual(rows.map(({ a }) => ({ a })));
  }
});

test("an output that cannot be written is refused before any input is read, and a trial leaves nothing", async () => {
  const folder = folderWith({ file: "" });
  for (const output of [join(folder, "file/out.csv"), join(folder, "file/"), join(folder, "x".repeat(300))]) {
    await expect(top("no-such.csv", { score: "s", output })).rejects.toMatchObject({ code: "UNWRITABLE_OUTPUT" });
  }
  const output = join(folder, "new/out.csv");
  await expect(top("no-such.csv", { score: "s", output })).rejects.toMatchObject({ code: "UNREADABLE_INPUT" });
  expect(readdirSync(folder)).toEqual(["file"]);
});

const linesOf = (path) => readFileSync(path, "utf8").trimEnd().split("\n");

test("a cell that does not fit its nested type still makes valid JSON, and a row for the library", async () => {
  const cases = [
    ['["a","\\"b"]', ["a", '"b']],
    ["[a, b]", ["a", "b"]],
    ['["a",\n"b"]', ["a", "b"]],
    ["[NaN]", ["NaN"]],
    ["NA", null],
    ["", null],
    ["word", "word"],
    ["[1,", "[1,"],
    ['"', '"'],
    ['[{"a":1,}]', ['{"a":1,}']],
    ["[]", []],
  ];
  const input = fileWith(`s,l\n${cases.map(([cell], place) => `${place},"${cell.replaceAll('"', '""')}"\n`).join("")}`);
  const options = { order: "s", all: true, types: "l=array<string>" };
  const expected = cases.map(([, value]) => value);
  expect(linesOf(await written(input, "out.jsonl", options)).map((line) => JSON.parse(line).l)).toEqual(expected);
  expect((await top(input, options)).rows.map(({ l }) => l)).toEqual(expected);
});

test("NA in a nested column leaves it nested in Parquet", async () => {
  const output = await written(fileWith("s,l\n1,NA\n2,[7]\n"), "out.parquet", { order: "s", types: "l=array<int>" });
  expect((await sql("SELECT l FROM t", { table: { t: output } })).rows).toEqual([{ l: null }, { l: [7] }]);
});

test("Hive text takes NA in a nested column as NULL, and refuses what is no such value", async () => {
  const options = { order: "s", select: "l", types: "l=array<string>", format: "hive" };
  expect(linesOf(await written(fileWith("s,l\n1,NA\n"), "out", options))).toEqual(["1\x01\\N"]);
  await expect(written(fileWith("s,l\n1,[a\n"), "out", options)).rejects.toMatchObject({ code: "UNWRITABLE_VALUE" });
});

test("a struct that is spelled as a list has its type's fields, no more and no fewer", async () => {
  const options = { order: "s", select: "x", types: "x=struct<a:int,b:int>", format: "hive" };
  const output = await written(fileWith('s,x\n1,"[1,2,[3]]"\n2,[4]\n'), "out", options);
  expect(linesOf(output)).toEqual(["1\x011\x022", "2\x014\x02\\N"]);
});
