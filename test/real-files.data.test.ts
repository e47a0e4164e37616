import { join } from "node:path";
import { expect, test } from "vitest";
import { cli } from "./support/cli.js";
import { sharedCluster } from "./support/cluster.js";
import { askDuckDb } from "./support/duckdb.js";
import { DATA, fileWith } from "./support/files.js";

const cluster = sharedCluster({ dataRoots: [join(DATA, "ratings")] });

const ratings = join(DATA, "ratings/ratings.dat");
const stocks = join(DATA, "stocks/dash-stock-ticker-demo.csv");

test.each([
  {
    name: "each user's best films, read in place",
    args: [ratings, ..."--delimiter :: --columns user,film,rating,time --by user --score rating -k 5".split(" ")],
    table: `read_csv('${ratings}', delim = '::', header = false, all_varchar = true, names = ['user', 'film', 'rating', 'time'])`,
    group: '"user"::BIGINT',
    score: "rating::DOUBLE",
  },
  {
    name: "each symbol's highest closes, streamed",
    args: [stocks, ..."--by stock --score close -k 5".split(" ")],
    table: `read_csv('${stocks}', header = true, all_varchar = true)`,
    group: "Stock",
    score: "Close::DOUBLE",
  },
])("$name, are DuckDB's, locally and on 2 mappers and 2 reducers", async ({ args, table, group, score }) => {
  const expected = await askDuckDb(`
    SELECT row_number() OVER (PARTITION BY ${group} ORDER BY ${score} DESC, position) AS rank, * EXCLUDE (position)
    FROM (SELECT *, row_number() OVER () AS position FROM ${table})
    QUALIFY rank <= 5 ORDER BY ${group}, rank`);
  const local = await cli(["top", ...args]);
  expect(expected.length).toBeGreaterThan(10);
  expect(local.stdout.split("\n").slice(1, -1)).toEqual(expected.map((row) => row.join(",")));
  expect(await cli(["top", ...args, "--cluster", cluster().url, "--split-size", "64KB"])).toEqual(local);
});

test("a late number that the file leaves in doubt is settled, or refused, on a cluster as it is locally", async () => {
  for (const [last, status] of [
    ["2,5", 0],
    ["2", 2],
  ]) {
    const args = ["top", fileWith(`g;s\n${"a;1\n".repeat(70_000)}a;1.234\na;${last}\n`), "--score", "s"];
    const local = await cli(args);
    expect(local.status).toBe(status);
    expect(await cli([...args, "--cluster", cluster().url])).toEqual(local);
  }
});
