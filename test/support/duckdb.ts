import { DuckDBInstance } from "@duckdb/node-api";

const connection = await (await DuckDBInstance.create(":memory:", { threads: "1" })).connect();
await connection.run("SET TimeZone = 'UTC'");

/** DuckDB's rows as arrays, with 64-bit integers, decimals and times as text. */
export const askDuckDb = async (sql) => (await connection.runAndReadAll(sql)).getRowsJson();
