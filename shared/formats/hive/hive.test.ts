import { join } from "node:path";
import { expect, test } from "vitest";
import { top } from "../../../services/index.js";
import { askDuckDb } from "../../../test/support/duckdb.js";
import { CASES, fileWith, folderWith } from "../../../test/support/files.js";
import { readTable } from "../../../test/support/read-table.js";
import { pluck, written } from "../../../test/support/results.js";
import { partitionFolder, partitionValues } from "./partitions.js";

const hive = (text) => text.replaceAll("|", "\x01").replaceAll(",", "\x02").replaceAll(":", "\x03");
const NESTED = {
  columns: "n,list,map,point",
  types: "n=int,list=array<string>,map=map<string,int>,point=struct<x:double,y:array<int>>",
};

test("a file with no extension is known by its Ctrl-A, and split at any offset", async () => {
  const text = hive('"a|1|\\N\r\n b | 2 |\n||\n\n');
  for (let splitAt = 0; splitAt <= text.length; splitAt++) {
    expect(await readTable(text, "000000_0", { splitAt, types: "c1=string" })).toMatchObject({
      names: ["c1", "c2", "c3"],
      rows: [
        ['"a', "1", null],
        [" b ", "2", null],
        ["", null, null],
      ],
    });
  }
});

test("arrays, maps and structs are split by level", async () => {
  const { rows } = await readTable(hive("1|a,,\\N|k:1,j,k:2|1.5,7:8\n2||\\N|3\n"), "000000_0", NESTED);
  expect(rows).toEqual([
    ["1", '["a","",null]', '[["k",1],["j",null]]', '{"x":1.5,"y":[7,8]}'],
    ["2", "[]", null, '{"x":3,"y":null}'],
  ]);
});

test("a table may choose its separators and its NULL", async () => {
  const dialect = {
    inputFormat: "hive",
    delimiter: "\\t",
    collectionDelimiter: ";",
    mapKeyDelimiter: "=",
    nullText: "nil",
  };
  const { rows } = await readTable("nil\t\\N;b\tk=1\tnil\n", "000000_0", { ...NESTED, ...dialect });
  expect(rows).toEqual([[null, '["\\\\N","b"]', '[["k",1]]', null]]);
});

test("what is read is written back byte for byte", async () => {
  const text = hive('1|a "q",,\\N|k:1,j:\\N|1.5,7:8\n2||\\N|\\N\n');
  const options = { ...NESTED, order: "n", format: "hive" };
  expect(await written(top, fileWith(text, "000000_0"), options)).toBe(text.replace(/^\d/gm, "$&\x01$&"));
});

test.each([["a\nb"], ["a\rb"], ["a\x01b"], ["\\N"], [["a\x02b"]], [[""]], [[null]], [{ a: "x\ny" }]])(
  "%j is refused, not written wrongly",
  async (value) => {
    const writing = written(top, [{ s: 1, value }], { score: "s", format: "hive" });
    await expect(writing).rejects.toMatchObject({
      code: "UNWRITABLE_VALUE",
      message: expect.stringContaining('"value"'),
    });
  },
);

test("folders give columns, unless the file has them", async () => {
  const folder = folderWith({
    "ds=2017-11-11 10%3A00/hr=07/a.csv": "s\n4",
    "ds=__HIVE_DEFAULT_PARTITION__/hr=8/a.csv": "s\n3",
    "ds=caf%C3%A9 100%/a.csv": "s\n2",
    "ds=folder/hr=9/a.csv": "s,DS\n1,own",
    "ds=folder/_SUCCESS": "",
  });
  expect((await top(folder, { score: "s", select: "ds,hr" })).rows.map(Object.values)).toEqual([
    [1, "2017-11-11 10:00", "07"],
    [2, null, "8"],
    [3, "café 100%", null],
    [4, "own", "9"],
  ]);
});

test.each(["a/b", "..", "50%25", "x=y\\z", "tab\t\x7fé*", null])(
  "the partition value %j survives as one folder",
  (text) => {
    const folder = partitionFolder("ds", text);
    expect(folder).toMatch(/^ds=[^/\\=*\t]+$/);
    expect(partitionValues(`table/${folder}/000000_0`)).toEqual([["ds", text]]);
  },
);

test("a partitioned table ranks as DuckDB ranks it", async () => {
  const table = join(CASES, "hiveql/tables/trackinfo");
  const expected = await askDuckDb(
    `SELECT max(column1) FROM read_csv('${table}/*/0*', delim = chr(1), header = false, all_varchar = true) GROUP BY ds ORDER BY ds`,
  );
  expect(await pluck(top(table, { by: "ds", score: "c2", k: 1, splitSize: 5000 }), "c2")).toEqual(expected.flat());
});
