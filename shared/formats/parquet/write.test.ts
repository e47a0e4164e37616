import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { top } from "../../../services/index.js";
import { askDuckDb } from "../../../test/support/duckdb.js";
import { fileWith, folderWith } from "../../../test/support/files.js";
import { duckDbCells, everyKind, parquetOf, scanParquet } from "../../../test/support/parquet.js";
import { range } from "../../model/collections.js";

async function write(input, options, name = "out.parquet") {
  const output = join(folderWith(), name);
  await top(input, { all: true, ...options, output });
  return output;
}

const typesOf = async (path) => (await askDuckDb(`DESCRIBE FROM '${path}'`)).slice(1).map(([, type]) => type);

test("DuckDB reads every kind of column back equal, and so does the reader", async () => {
  const input = await parquetOf(everyKind(3000));
  const output = await write(input, { order: "id" });
  const before = `SELECT * REPLACE (clock::VARCHAR AS clock, uuid::VARCHAR AS uuid, blob::VARCHAR AS blob) FROM '${input}'`;
  const after = `SELECT * EXCLUDE (rank) FROM '${output}'`;
  expect(await askDuckDb(`(${before} EXCEPT ALL ${after}) UNION ALL (${after} EXCEPT ALL ${before}) LIMIT 2`)).toEqual(
    [],
  );
  const [ours, theirs] = [(await scanParquet(readFileSync(output))).rows, await duckDbCells(output)];
  expect(JSON.stringify(ours) === JSON.stringify(theirs) && ours.length).toBe(3000);
});

test.each([
  [["1", "-9223372036854775808", "9223372036854775807", ""], undefined, "BIGINT"],
  [["9223372036854775808", "-99999999999999999999999999999999999999"], undefined, "DECIMAL(38,0)"],
  [["1".repeat(39)], undefined, "VARCHAR"],
  [["1.50", "-0.25"], undefined, "DECIMAL(18,2)"],
  [["1.5e-7", "2.5"], undefined, "DOUBLE"],
  [["007", "8"], undefined, "VARCHAR"],
  [["true", "false", ""], undefined, "BOOLEAN"],
  [["1969-12-31", "9999-12-31"], undefined, "DATE"],
  [["9999-12-31 23:59:59.999999"], undefined, "TIMESTAMP"],
  [["1960-01-01 00:00:00.000000001"], undefined, "TIMESTAMP_NS"],
  [["1960-01-01 00:00:00.000000001", "9999-01-01 00:00:00"], undefined, "VARCHAR"],
  [["1", "oops"], "int", "VARCHAR"],
  [["1.5", "oops"], "double", "VARCHAR"],
  [["[1]", "[oops"], "array<int>", "VARCHAR"],
  [["[1]", "[2]"], "array<int>", "BIGINT[]"],
  [["", ""], "date", "DATE"],
])("the cells %j, declared as %s, are stored as %s with nothing lost", async (cells, type, stored) => {
  const input = fileWith(`id,v\n${cells.map((cell, id) => `${id},${cell}\n`).join("")}`);
  const output = await write(input, { order: "id", types: type && { v: type } });
  expect(await typesOf(output)).toEqual(["BIGINT", stored]);
  expect((await duckDbCells(output)).map((row) => row[2])).toEqual(cells.map((cell) => cell || null));
});

test("declared nested cells may be spelled freely, and a column with one that does not fit is stored as text", async () => {
  const types = { v: "array<struct<a:int,b:map<string,int>>>" };
  const cells = ['[{"b": {"k": 1, "l": null}, "a": 2}, null, {}]', "[]", "null"];
  const inputOf = (all) =>
    fileWith(`id,v\n${all.map((cell, id) => `${id},"${cell.replaceAll('"', '""')}"\n`).join("")}`);
  const { rows } = await top(await write(inputOf(cells), { order: "id", types }), { order: "id" });
  const first = { a: 2, b: Object.entries({ k: 1, l: null }) };
  expect(rows.map(({ v }) => v)).toEqual([[first, null, { a: null, b: null }], [], null]);
  for (const bad of ["[1", "[7]", '[{"b":[[null,1]]}]', "none"]) {
    expect(await typesOf(await write(inputOf([...cells, bad]), { order: "id", types }))).toEqual(["BIGINT", "VARCHAR"]);
  }
});

test("a declared number may have an exponent, or be missing", async () => {
  const output = await write(fileWith("id,v\n1,1.25e3\n2,NA\n3,-5E-3\n4,+.5\n"), { order: "id", types: "v=decimal" });
  expect((await duckDbCells(output)).map((row) => row[2])).toEqual(["1250.000", null, "-0.005", "0.500"]);
});

test("a result without rows keeps its columns", async () => {
  const output = await write(fileWith("id,v\n"), { order: "id", types: "id=int,v=array<string>" });
  expect([await typesOf(output), await duckDbCells(output)]).toEqual([["BIGINT", "VARCHAR[]"], []]);
});

test("a large result has row groups with true statistics, and the same bytes however the job ran", async () => {
  // The text starts with few values and ends with many, so its dictionary is given up part way through a row group.
  const input = await parquetOf(
    `SELECT i AS id, 'w' || if(i < 70000, i % 9, i) AS text, nullif(i % 1000, 3) / 8 - 9 AS d,
    DATE '2000-01-01' + (i // 999)::INT AS day FROM range(300000) t(i)`,
    "ROW_GROUP_SIZE 30000",
  );
  const output = await write(input, { order: "id" });
  const other = await write(input, { order: "id", threads: 2, splitSize: "300KB", reducers: 3, memory: "32MB" });
  expect(readFileSync(output).equals(readFileSync(other))).toBe(true);
  const digest = (path) => askDuckDb(`SELECT count(*), sum(hash(id, text, d, day)) FROM '${path}'`);
  expect(await digest(output)).toEqual(await digest(input));
  for (const column of ["id", "text", "d", "day"]) {
    const stated =
      await askDuckDb(`SELECT stats_min_value, stats_max_value, stats_null_count FROM parquet_metadata('${output}')
      WHERE path_in_schema = '${column}' ORDER BY row_group_id`);
    const found = await askDuckDb(`SELECT min(${column})::VARCHAR, max(${column})::VARCHAR, count(*) - count(${column})
      FROM '${output}' GROUP BY id // 262144 ORDER BY id // 262144`);
    expect(stated).toEqual(found);
  }
});

test("the files of a folder share one schema", async () => {
  const rows = Array.from({ length: 40 }, (_, group) => `${group},${group === 7 ? "0.125" : "1"}\n`);
  const output = await write(
    fileWith(`g,v\n${rows.join("")}`),
    { by: "g", score: "v", all: false, reducers: 3, format: "parquet" },
    "out/",
  );
  const parts = readdirSync(output).filter((name) => name.endsWith(".parquet"));
  expect(await Promise.all(parts.map((name) => typesOf(output + name)))).toEqual(
    Array(3).fill(["BIGINT", "DECIMAL(18,3)"]),
  );
});

test("a page may hold more list elements than a batch has rows", async () => {
  const input = fileWith(`id,tag\n${Array.from({ length: 60_000 }, (_, id) => `${id},t${id % 5}\n`).join("")}`);
  const output = fileWith("", "lists.parquet");
  await top(input, { score: "id", all: true, select: "id, array(tag, 'x', tag) as tags", output });
  const matching = `SELECT count(*)::INT FROM '${output}' WHERE tags = ['t' || id % 5, 'x', 't' || id % 5]`;
  expect(await askDuckDb(matching)).toEqual([[60_000]]);
});

test("a very wide table reads back equal, in the same bytes however its rows arrived", async () => {
  const columns = range(4200);
  const cellOf = (row, column) =>
    [`${row * column}`, `w${row % 3}`, "", `${row}.5`][(row + column) % 5 ? column % 4 : 2];
  // Two long rows fill the first row group.
  const rowOf = (row) => [row, "x".repeat(row < 2 ? 9e6 : 1), ...columns.map((column) => cellOf(row, column))];
  const input = fileWith(
    [["id", "text", ...columns.map((column) => `c${column}`)], ...range(30).map(rowOf)].join("\n"),
  );
  const output = await write(input, { order: "id" });
  const shown = [1, 2, 3, 4196, 4197, 4199];
  expect(await askDuckDb(`SELECT ${shown.map((column) => `c${column}::VARCHAR`)} FROM '${output}'`)).toEqual(
    range(30).map((row) => shown.map((column) => cellOf(row, column) || null)),
  );
  expect(await askDuckDb(`SELECT max(row_group_id)::INT FROM parquet_metadata('${output}')`)).toEqual([[1]]);
  expect(readFileSync(await write(input, { order: "id", reducers: 3 })).equals(readFileSync(output))).toBe(true);
});
