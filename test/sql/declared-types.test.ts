import { expect, test } from "vitest";
import { askDuckDb } from "../support/duckdb.js";
import { workspace } from "../support/sql.js";

const FILES = { "s.csv": "id,amount\n1,12\n2,12.505\n3,NA\n" };

const schemasIn = async (folder) =>
  (
    await askDuckDb(
      `select distinct name, duckdb_type from parquet_schema('${folder}/**/*.parquet') where type is not null order by name`,
    )
  ).map((row) => row.join(" "));

test("every Parquet file of a table has the declared schema", async () => {
  const { lines, warehouse } = workspace(FILES);
  const insert = (id) =>
    `INSERT INTO t PARTITION (day = ${id}) SELECT id, amount, amount, array(amount), '2024-01-01 00:00:00.123456789' FROM s WHERE id = ${id};`;
  expect(
    await lines(`CREATE TABLE t (a SMALLINT, b DECIMAL(10,2), c FLOAT, d ARRAY<DECIMAL(20,1)>, e TIMESTAMP)
      PARTITIONED BY (day INT) STORED AS PARQUET; ${[1, 2, 3].map(insert).join("")} SELECT b, c, d FROM t`),
  ).toEqual(["12.00,12,[12.0]", "12.51,12.505,[12.5]", ",,[null]"]);
  expect(await schemasIn(warehouse)).toEqual([
    "a SMALLINT",
    "b DECIMAL(10,2)",
    "c FLOAT",
    "e TIMESTAMP",
    "element DECIMAL(20,1)",
  ]);
  expect(await lines("SELECT a FROM t WHERE c = 12.505")).toEqual(["2"]);
});

test("the first rows of a Parquet table fix its decimals, and later ones are not rounded to them", async () => {
  const { lines, run, warehouse } = workspace(FILES);
  await run("CREATE TABLE t STORED AS PARQUET AS SELECT amount FROM s; INSERT INTO t SELECT 1");
  expect(await schemasIn(warehouse)).toEqual(["amount DECIMAL(18,3)"]);
  await expect(run("INSERT INTO t SELECT 1.0001")).rejects.toThrow("takes decimal(18,3)");
  const empty = "CREATE TABLE e STORED AS PARQUET AS SELECT amount * 1.0 FROM s WHERE id > 9";
  expect(await lines(`${empty}; INSERT INTO e SELECT 1.0001; SELECT * FROM e`)).toEqual(["1.000100000000000000"]);
});

test.each([
  ["TINYINT", "id * 100", 3],
  ["BIGINT", "9223372036854775806 + id", 3],
  ["DECIMAL(3,1)", "amount * 10", 2],
  ["FLOAT", "id * 2e38", 3],
  ["DATE", "concat('x', id)", 2],
  ["MAP<STRING,INT>", "map('k', if(id = 1, '1', 'x'))", 3],
  ["ARRAY<INT>", "concat('x', id)", 2],
])("a value that does not fit %s is a bad row", async (type, value, line) => {
  const { lines } = workspace(FILES);
  const insert = `INSERT INTO t SELECT ${value} FROM s; SELECT count(*) FROM t`;
  await expect(lines(`CREATE TABLE t (v ${type}); ${insert}`)).rejects.toThrow(
    new RegExp(`s.csv:${line}: .* does not fit the column "v"`),
  );
  expect(Number(await lines(insert, { onBadRow: "skip" }))).toBeLessThan(3);
});
