// Runs one statement: node duckdb.js THREADS SQL
import { DuckDBInstance } from "@duckdb/node-api";

const [threads, sql] = process.argv.slice(2);
const instance = await DuckDBInstance.create(":memory:", { threads });
await (await instance.connect()).run(sql);
