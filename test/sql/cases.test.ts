import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sql } from "../../services/index.js";
import { folderWith } from "../support/files.js";
import { CASE_NAMES, checkCase, jsonLines, scriptOf, TABLES } from "../support/hiveql-cases.js";

test.each(CASE_NAMES)("%s gives its rows, and the same bytes from small splits", async (name) => {
  expect(await checkCase(name, { splitSize: 7000, threads: 1 })).toBe(await checkCase(name));
});

describe("a file for each reducer", () => {
  async function reducerFiles(name, { before = "", ...options } = {}) {
    const output = `${join(folderWith(), "out")}/`;
    await sql(before + scriptOf(name), { table: TABLES, output, format: "jsonl", ...options });
    const parts = readdirSync(output).filter((file) => file.startsWith("part-"));
    const files = parts.map((file) => jsonLines(readFileSync(join(output, file), "utf8")));
    expect(files.flat()).toEqual(jsonLines(await checkCase(name, { reducers: files.length })));
    return files;
  }
  const compare = (a, b) => Number(a > b) - Number(a < b);
  function expectEachSymbolInOneFile(files) {
    const placed = files.flatMap((rows) => [...new Set(rows.map((row) => row.symbol))]);
    expect(placed).toHaveLength(new Set(placed).size);
    expect(files.filter((rows) => rows.length > 0).length).toBeGreaterThan(1);
  }

  test("SORT BY orders each file, and is no total order", async () => {
    const files = await reducerFiles("sort-by");
    const order = (a, b) => compare(a.ymd, b.ymd) || compare(b.symbol, a.symbol);
    expect(files.map((rows) => rows.length > 20)).toEqual([true, true, true, true]);
    for (const rows of files) expect(rows).toEqual(rows.toSorted(order));
    expect(files.flat()).not.toEqual(files.flat().toSorted(order));
    expect(await reducerFiles("sort-by", { splitSize: 300, threads: 1 })).toEqual(files);
  });

  test("DISTRIBUTE BY keeps a key in one file", async () => {
    const files = await reducerFiles("distribute-by", { before: "SET mapred.reduce.tasks=3;" });
    expect(files).toHaveLength(3);
    expectEachSymbolInOneFile(files);
    for (const rows of files) {
      expect(rows).toEqual(rows.toSorted((a, b) => compare(a.symbol, b.symbol) || compare(a.ymd, b.ymd)));
    }
  });

  test("CLUSTER BY does both, and leaves a key's rows in source order", async () => {
    const files = await reducerFiles("cluster-by", { reducers: 5 });
    const { rows: source } = await sql("SELECT cast(ymd AS string) AS ymd, symbol FROM stocks", { table: TABLES });
    expect(files).toHaveLength(5);
    expectEachSymbolInOneFile(files);
    for (const rows of files) {
      const own = source.filter(({ symbol }) => rows.some((row) => row.symbol === symbol));
      expect(rows).toMatchObject(own.toSorted((a, b) => compare(a.symbol, b.symbol)));
    }
  });
});
