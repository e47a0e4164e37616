/** Untyped files against DuckDB, and against the promise that a column has one type whatever a query does with it. */
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { askDuckDb } from "./support/duckdb.js";
import { workspace } from "./support/sql.js";

const RUNS = Number(process.env.RUNS ?? 40);

const small = fc.integer({ min: -3, max: 14 });
const two = (value) => String(value).padStart(2, "0");
const day = fc.tuple(fc.integer({ min: 1, max: 12 }), fc.integer({ min: 1, max: 28 }));
const hour = fc.integer({ min: 0, max: 23 });

/** Those that DuckDB detects as we do. */
const SHARED_KINDS = [
  small.map(String),
  fc.tuple(small, fc.constantFrom("", ".0")).map((parts) => parts.join("")),
  fc.tuple(small, fc.constantFrom("", ".5", ".25", ".50", "e1")).map((parts) => parts.join("")),
  day.map(([month, date]) => `2024-${two(month)}-${two(date)}`),
  fc
    .tuple(hour, fc.constantFrom(" ", "T"), fc.constantFrom("", ".5"))
    .map(([h, t, f]) => `2024-03-09${t}${two(h)}:00:00${f}`),
  fc.tuple(hour, fc.constantFrom("Z", "+02:00", "-05:00")).map(([h, zone]) => `2024-03-09T${two(h)}:00:00${zone}`),
  hour.map((h) => `${two(h)}:05:00`),
  fc.stringMatching(/^[a-cA-Cé]{1,2}x$/),
];

const OTHER_KINDS = [
  small.map((value) => two(Math.abs(value))),
  fc.oneof(small.map(String), fc.constantFrom("NA", "-")),
  fc.oneof(small.map(String), fc.constantFrom("7.0", "x")),
  day.map(([month, date]) => `${date}/${month}/2024`),
  small.map((value) => `${value}%`),
  hour.map((h) => `${h}:05:00`),
];

const cellsOf = (cell) => fc.array(fc.option(cell, { freq: 8, nil: "" }), { minLength: 4, maxLength: 30 });
const twoColumns = (kinds) => fc.constantFrom(...kinds).chain((kind) => fc.tuple(cellsOf(kind), cellsOf(kind)));
const csvOf = (cells) => `id,g,x\n${cells.map((cell, id) => `${id},${"ab"[id % 2]},${cell}\n`).join("")}`;
const splitSizes = fc.constantFrom(undefined, 40);

/** The errors of docs/types.md. */
const REFUSALS = /^(AMBIGUOUS_(KEY|DATE|NUMBER)|BAD_(NUMBER|TIME))$/;

const unlessRefused = (lines) =>
  lines.catch((error) => (REFUSALS.test(error.code) ? undefined : Promise.reject(error)));

test("untyped files give DuckDB's answers, or one of the documented errors", async () => {
  const queries = [
    "select id from a order by x desc nulls last, id",
    "select id, dense_rank() over (partition by g order by x nulls last) from a order by id",
    "select min(id) m, count(*), count(x) from a group by x order by m",
    "select count(distinct x) from a",
    "select a.id, b.id from a join b on a.x = b.x order by 1, 2",
    "select count(*) from a cross join b where a.x < b.x",
  ];
  let answered = 0;
  const columns = twoColumns(SHARED_KINDS).filter((pair) => pair.every((cells) => cells.some(Boolean)));
  const property = fc.asyncProperty(columns, splitSizes, async ([a, b], splitSize) => {
    const { folder, lines } = workspace({ "a.csv": csvOf(a), "b.csv": csvOf(b) }, { splitSize });
    const tables = ["a", "b"].map(
      (name) => `${name} as (from read_csv('${join(folder, name)}.csv', sample_size = -1))`,
    );
    for (const query of queries) {
      const own = await unlessRefused(lines(query));
      if (own) expect(own, query).toEqual((await askDuckDb(`with ${tables} ${query}`)).map(String));
      if (own) answered++;
    }
  });
  await fc.assert(property, { seed: 15, numRuns: RUNS });
  expect(answered).toBeGreaterThan(0.9 * RUNS * queries.length);
});

const anyColumn = fc.constantFrom(...SHARED_KINDS, ...OTHER_KINDS).chain(cellsOf);

test("a predicate gives the same answer in SELECT, WHERE and ON", async () => {
  const columns = fc.oneof(twoColumns([...SHARED_KINDS, ...OTHER_KINDS]), fc.tuple(anyColumn, anyColumn));
  const predicates = fc.constantFrom(
    "a.x = b.x",
    "a.x = b.x",
    "a.x <=> b.x",
    "a.x <> b.x",
    "a.x <= b.x",
    "a.x = '7' and b.x is null",
  );
  const property = fc.asyncProperty(columns, predicates, splitSizes, async ([a, b], predicate, splitSize) => {
    const { lines } = workspace({ "a.csv": csvOf(a), "b.csv": csvOf(b) }, { splitSize });
    const pairs = (rest, more = "") => unlessRefused(lines(`select a.id, b.id${more} from a ${rest} order by 1, 2`));
    const selected = (await pairs("cross join b", `, ${predicate}`))?.flatMap(
      (line) => /(.*),true$/.exec(line)?.[1] ?? [],
    );
    expect(await pairs(`cross join b where ${predicate}`)).toEqual(selected);
    expect(await pairs(`join b on ${predicate}`)).toEqual(selected);
  });
  await fc.assert(property, { seed: 15, numRuns: RUNS });
});

test("a filter on a partition key never changes ranks", async () => {
  const ranked = "select g, id, rank() over (partition by g order by x) r from a";
  const property = fc.asyncProperty(anyColumn, anyColumn, splitSizes, async (first, second, splitSize) => {
    const cells = first.flatMap((cell, place) => [cell, second[place % second.length]]);
    const { lines } = workspace({ "a.csv": csvOf(cells) }, { splitSize });
    const all = await unlessRefused(lines(`${ranked} order by id`));
    if (!all) return;
    for (const query of [`${ranked} where g = 'a'`, `select * from (${ranked}) t where g = 'a'`])
      expect(await lines(`${query} order by id`)).toEqual(all.filter((line) => line.startsWith("a")));
  });
  await fc.assert(property, { seed: 15, numRuns: RUNS });
});
