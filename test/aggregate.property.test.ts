import fc from "fast-check";
import { expect, test } from "vitest";
import { top } from "../services/index.js";
import { askDuckDb } from "./support/duckdb.js";
import { fileWith } from "./support/files.js";
import { csvOf, grouped } from "./support/plans.js";
import { written } from "./support/results.js";
import { useRealThreads } from "./support/threads.js";

useRealThreads();

const settings = (numRuns) => ({
  seed: Number(process.env.SEED ?? 1),
  numRuns: Number(process.env.RUNS ?? numRuns),
  endOnFailure: true,
});
const nullable = (cells) => fc.option(cells, { freq: 6 });
const small = (min, max) => fc.integer({ min, max });

const COLUMNS = {
  g: ["string", "VARCHAR", fc.constantFrom("a", "b", "", "a,b", 'q"\n', "é🚀", "long-".repeat(60))],
  n: ["int", "INT", small(-3, 3)],
  day: ["date", "DATE", fc.constantFrom("1969-12-31", "2024-02-29", "1600-01-01")],
  i: ["int", "INT", small(-50, 50)],
  d: ["decimal", "DECIMAL(18,2)", small(-9999, 9999).map((cents) => (cents / 100).toFixed(2))],
  // Multiples of a power of two, whose sums DuckDB too gets exactly.
  f: ["double", "DOUBLE", small(-4000, 4000).map((value) => value / 64)],
  w: ["string", "VARCHAR", fc.constantFrom("x", "y", "Z", "prefix--1", "prefix--2", '"', "")],
};
const NAMES = Object.keys(COLUMNS);
const TYPES = Object.fromEntries(NAMES.map((name) => [name, COLUMNS[name][0]]));

const present = (...names) => `FILTER (WHERE ${names.map((name) => `${name} IS NOT NULL`).join(" AND ")})`;
const firsts = (list) => `list_filter(${list}, lambda x, p: list_position(${list}, x) = p)`;

/** Our call, and DuckDB's if it differs. */
const CALLS = [
  ["count(*)"],
  ["count(w)"],
  ["count(distinct w)"],
  ["count(distinct i)"],
  ["count(distinct f)"],
  ["count(distinct n, w)", `count(DISTINCT (n, w)) ${present("n", "w")}`],
  ["sum(i)"],
  ["sum(d)"],
  ["sum(f)"],
  ["sum(i * n)"],
  ["sum(distinct i)"],
  ["avg(distinct f)"],
  ["avg(i)"],
  ["avg(f)"],
  ["min(d)"],
  ["max(f)"],
  ["max(w)"],
  ["min(day)"],
  ["min_by(w, n)", `first(w ORDER BY n, id) ${present("n")}`],
  ["max_by(i, w)", `first(i ORDER BY w DESC, id) ${present("w")}`],
  ["collect_list(w)", `coalesce(list(w ORDER BY id) ${present("w")}, [])`],
  ["collect_set(n)", firsts(`coalesce(list(n ORDER BY id) ${present("n")}, [])`)],
  ["to_ordered_list(w, i, '-k 3')", `(list(w ORDER BY i DESC, id) ${present("w", "i")})[:3]`],
  ["to_ordered_list(n, '-k -2 -dedup')", `(list(DISTINCT n ORDER BY n) ${present("n")})[:2]`],
  [
    "to_ordered_map(n, i, 2)",
    `list_filter(list([n, i] ORDER BY n DESC, id DESC) ${present("n")},
      lambda x, p: list_position(list(n ORDER BY n DESC) ${present("n")}, x[1]) = p)[:2]`,
  ],
];

const jobs = fc.record({
  rows: fc.array(fc.tuple(...NAMES.map((name) => nullable(COLUMNS[name][2]))), { maxLength: 200, size: "max" }),
  by: fc.shuffledSubarray(["g", "n", "day"]),
  calls: fc.shuffledSubarray(CALLS, { minLength: 1, maxLength: 6 }),
  run: fc.record({ splitSize: fc.option(small(800, 8000), { nil: undefined }), reducers: small(1, 5) }),
});

async function tableFor(rows) {
  const input = fileWith(csvOf([NAMES, ...rows]));
  const text = (cell) => (cell === null ? "NULL" : `'${cell}'`);
  await askDuckDb(`CREATE OR REPLACE TABLE t (id INT, ${NAMES.map((name) => `${name} ${COLUMNS[name][1]}`)})`);
  if (rows.length > 0) await askDuckDb(`INSERT INTO t VALUES ${rows.map((row, id) => `(${id}, ${row.map(text)})`)}`);
  return input;
}

const asNumbers = (rows) =>
  rows.map((row) => row.map((cell) => (/^-?\d+(\.\d+)?$/.test(cell) && !Array.isArray(cell) ? Number(cell) : cell)));

test("random aggregates agree with DuckDB, however they are split", async () => {
  const property = fc.asyncProperty(jobs, async ({ rows, by, calls, run }) => {
    const input = await tableFor(rows);
    const result = await grouped(by, [...by, ...calls.map(([ours]) => ours)])(input, { types: TYPES, ...run });
    const grouping = by.length > 0 ? `GROUP BY ${by} ORDER BY ${by}` : "";
    const expected = await askDuckDb(`SELECT ${[...by, ...calls.map((call) => call.at(-1))]} FROM t ${grouping}`);
    expect(result.rows.map(Object.values)).toEqual(asNumbers(expected));
  });
  await fc.assert(property, settings(100));
});

test("random rankings of filtered aggregates agree with DuckDB", async () => {
  const ranking = fc.record({
    score: fc.constantFrom("count(*)", "count(distinct w)", "sum(d)", "max(f)", "sum(i) - count(w)", "avg(f)"),
    where: fc.constantFrom(undefined, "i > 0", "w like 'p%' or d < 10", "i > 99"),
    k: fc.constantFrom(1, 2, -2, undefined),
    ties: fc.constantFrom("row_number", "rank", "dense_rank"),
  });
  const property = fc.asyncProperty(jobs, ranking, async ({ rows, run }, { score, where, k, ties }) => {
    const options = { by: "g", per: "n, day", score: `${score} as s`, where, k, all: !k, ties };
    const result = await top(await tableFor(rows), { ...options, types: TYPES, ...run });
    const order = `s ${k < 0 ? "ASC" : "DESC"} NULLS LAST${ties === "row_number" ? ", n, day" : ""}`;
    const expected = await askDuckDb(`SELECT ${ties}() OVER (PARTITION BY g ORDER BY ${order}) AS r, *
      FROM (SELECT g, n, day, ${score} AS s FROM t WHERE ${where ?? true} GROUP BY ALL)
      QUALIFY r <= ${Math.abs(k ?? 1e9)} ORDER BY g, r, n, day`);
    expect(result.rows.map(Object.values)).toEqual(asNumbers(expected));
  });
  await fc.assert(property, settings(80));
});

test.each([
  { name: "few groups", groups: 50 },
  { name: "groups of a few rows", groups: 40_000 },
  { name: "groups too small to combine", groups: 1e9 },
])("150,000 rows on threads and in little memory agree with DuckDB: $name", async ({ groups }) => {
  const input = fileWith("");
  await askDuckDb(`COPY (SELECT i AS id, 'a-long-group-name-' || hash(i, 1) // 7 % ${groups} AS g,
    hash(i, 2) // 7 % 5000 AS v, hash(i, 3) // 7 % 9 AS t FROM range(150000) r(i)) TO '${input}'`);
  const ours =
    "g, count(*) a, count(distinct v) b, sum(v) c, min_by(id, t) d, to_ordered_list(id, t, '-k 3') e, collect_set(t) f";
  const theirs = `g, count(*) a, count(DISTINCT v) b, sum(v) c, first(id ORDER BY t, id) d,
    list(id ORDER BY t DESC, id)[:3]::BIGINT[] e, list(DISTINCT t ORDER BY t)::BIGINT[] f`;
  const digest = (source, e, f) =>
    `SELECT count(*), sum(hash(n, g, a::INT, b::INT, c::INT, d::INT, ${e}, ${f})) FROM (${source})`;
  const expected = await askDuckDb(
    digest(`SELECT ${theirs}, row_number() OVER (ORDER BY g) n FROM '${input}' GROUP BY g`, "e", "f"),
  );
  for (const run of [{ threads: 2 }, { threads: 2, memory: "16MB", splitSize: "3MB", reducers: 3 }]) {
    const output = fileWith(await written(grouped("g", ours), input, run));
    const read = `SELECT *, row_number() OVER () n FROM read_csv('${output}', quote = '"', all_varchar = true)`;
    expect(await askDuckDb(digest(read, "e::JSON::BIGINT[]", "list_sort(f::JSON::BIGINT[])"))).toEqual(expected);
  }
});
