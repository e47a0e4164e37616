/** Seeded inputs, which DuckDB writes: every value is a hash of its row number. */
import { existsSync, renameSync } from "node:fs";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { DATA_FOLDER } from "./workload.js";

export async function askDuckDb(sql: string): Promise<unknown[][]> {
  const instance = await DuckDBInstance.create(":memory:");
  try {
    return (await (await instance.connect()).runAndReadAll(sql)).getRowsJS();
  } finally {
    instance.closeSync();
  }
}

/** An integer from 0 up to `count`. Each `stream` is independent of the others. */
export const uniform = (stream: number, count: number): string => `(hash(i, ${stream}) // 1024 % ${count})::BIGINT`;

/** An integer from 1 up to `count`, whose frequency falls as 1/n. */
export const zipf = (stream: number, count: number): string =>
  `floor(pow(${count + 1}, ${uniform(stream, 1e9)} / 1e9))::BIGINT`;

export const CLICKS = `'page' || ${zipf(1, 10_000)} AS page_id, 'u' || ${uniform(2, 1e6)} AS user_id, ${uniform(3, 1e6)} AS clicks`;

/** The nine columns of db-benchmark's group-by data. */
export const Q8 = `printf('id%03d', ${uniform(1, 100)} + 1) AS id1, printf('id%03d', ${uniform(2, 100)} + 1) AS id2,
  printf('id%010d', ${uniform(3, 1e5)} + 1) AS id3, ${uniform(4, 100)} + 1 AS id4, ${uniform(5, 100)} + 1 AS id5,
  ${uniform(6, 1e5)} + 1 AS id6, ${uniform(7, 5)} + 1 AS v1, ${uniform(8, 15)} + 1 AS v2, ${uniform(9, 1e8)} / 1e6 AS v3`;

export interface Dataset {
  /** With its extension. */
  name: string;
  rows: number;
  /** A select list over the row number `i`. */
  columns: string;
  /** Options of DuckDB's COPY. */
  options?: string;
}

/** The path of the data set, which is written unless it is there. */
export async function generate(
  { name, rows, columns, options = "FORMAT csv" }: Dataset,
  scale: number,
): Promise<string> {
  const count = Math.round(rows * scale);
  const path = join(DATA_FOLDER, `${count}-${name}`);
  if (!existsSync(path)) {
    const draft = join(DATA_FOLDER, `draft-${name}`);
    await askDuckDb(`COPY (SELECT ${columns} FROM range(${count}) t(i)) TO '${draft}' (${options})`);
    renameSync(draft, path);
  }
  return path;
}
