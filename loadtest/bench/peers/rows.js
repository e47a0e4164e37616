// Row objects into a ranking, or out of one: node rows.js shardrank|DuckDB in|out THREADS SOURCE OUTPUT
// SOURCE is how many rows to make up, or a file. The output holds the count and the sum of the rows that came back.
import { writeFileSync } from "node:fs";

const [engine, direction, threads, source, output] = process.argv.slice(2);
const k = direction === "in" ? 10 : 1e6;

function* visits() {
  for (let row = 0; row < Number(source); row++) {
    const scrambled = Math.imul(row, 0x9e3779b1) >>> 0;
    yield { page_id: `page${scrambled % 10_007}`, user_id: `u${scrambled >>> 12}`, clicks: scrambled % 1_000_003 };
  }
}

const totals = { rows: 0, clicks: 0 };
function count(row) {
  totals.rows++;
  totals.clicks += Number(row.clicks);
}

if (engine === "shardrank") {
  const { top } = await import("#dist/index.js");
  const options = { by: "page_id", score: "clicks", k, threads: Number(threads) };
  for await (const row of top(direction === "in" ? visits() : source, options)) count(row);
} else {
  const { DuckDBInstance } = await import("@duckdb/node-api");
  const connection = await (await DuckDBInstance.create(":memory:", { threads })).connect();
  if (direction === "in") {
    await connection.run("CREATE TABLE visits (page_id TEXT, user_id TEXT, clicks INTEGER)");
    const appender = await connection.createAppender("visits");
    for (const row of visits()) {
      appender.appendVarchar(row.page_id);
      appender.appendVarchar(row.user_id);
      appender.appendInteger(row.clicks);
      appender.endRow();
    }
    appender.closeSync();
  }
  const result = await connection.stream(`
    SELECT row_number() OVER (PARTITION BY page_id ORDER BY clicks DESC) AS rank, *
    FROM ${direction === "in" ? "visits" : `'${source}'`} QUALIFY rank <= ${k}`);
  for await (const rows of result.yieldRowObjectJs()) rows.forEach(count);
}
writeFileSync(output, JSON.stringify(totals));
