// Runs one statement: node clickhouse.js SQL. chdb is large, so it is no dependency: `npm install --no-save chdb`.
import { createRequire } from "node:module";

createRequire(import.meta.url)("chdb").query(process.argv[2]);
