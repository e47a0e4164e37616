/** Random queries, built by stacking clauses, each written once for us and once for DuckDB. */
import fc from "fast-check";
import { expect, test } from "vitest";
import { askDuckDb } from "../support/duckdb.js";
import { workspace } from "../support/sql.js";
import { useRealThreads } from "../support/threads.js";

useRealThreads();

/** Every query has the columns `g` and `s` (text), and `x` and `y` (integers), so any two fit together. */
const ALL = "g, s, x, y";

function queryFrom(choices) {
  let drawn = 0;
  const pick = (...options) => options[choices[drawn++ % choices.length] % options.length];
  const small = () => pick(1, 2, 3, 5);
  const number = (t = "") => pick(`${t}x`, `${t}y`, `${t}x + ${t}y`, `${t}x % 3`, `coalesce(${t}y, 0)`, `-${t}x`, "2");
  const text = (t = "") => pick(`${t}g`, `${t}s`, `upper(${t}s)`, `coalesce(${t}g, 'none')`, "'k'");
  const condition = (t = "") =>
    pick(
      () => `${number(t)} ${pick("<", "<=", "=", "<>", ">")} ${number(t)}`,
      () => `${text(t)} ${pick("=", "<>", ">=")} ${pick("'a'", "'b'", "'p'")}`,
      () => `${t}${pick("g", "x", "y")} IS ${pick("", "NOT ")}NULL`,
      () => `(${t}x IN (1, 2, 3) ${pick("OR", "AND")} ${t}g = 'a')`,
    )();
  const direction = () => pick("", " DESC", " ASC NULLS FIRST", " DESC NULLS FIRST");
  const order = () => `${pick("x", "y", "s", "x + y")}${direction()}`;
  /** Rows that tie in this are equal, so which of them wins cannot show. */
  const total = () => `${order()}, ${ALL}`;
  const bound = () =>
    pick(`<= ${small()}`, `< ${small()}`, `= ${small()}`, "BETWEEN 2 AND 3", "IN (1, 3)", "> 1", "<= 0");
  const both = (write) => ({ ours: write((query) => query.ours), theirs: write((query) => query.theirs) });
  const over = (inner, before, after = "") => both((side) => `${before} FROM (${side(inner)}) t ${after}`);

  const clauses = [
    (q) => over(q, `SELECT ${text()} AS g, ${text()} AS s, ${number()} AS x, ${number()} AS y`),
    (q) => over(q, "SELECT *", `WHERE ${condition()} AND ${condition()}`),
    (q) => over(q, `SELECT DISTINCT g, s, ${number()} AS x, 1 AS y`),
    (q) => over(q, "SELECT *", `ORDER BY ${total()} ${pick("", "LIMIT 7", "LIMIT 0", "LIMIT 9 OFFSET 2")}`),
    (q) => {
      const measure = () => pick("count(*)", "count(DISTINCT x)", "count(y)", "sum(x)", "min(y)", "max(x + y)");
      const list = `${pick("max(s)", "min(s)")} AS s, ${measure()} AS x, ${measure()} + 1 AS y`;
      const having = pick("", `HAVING ${pick("count(*) > 1", "min(s) <> 'p'")}`);
      return pick(true, true, false)
        ? over(q, `SELECT g, ${list}`, `GROUP BY ${pick("g", "1", "g, x")} ${having}`)
        : over(q, `SELECT 'all' AS g, ${list}`, having);
    },
    (q) => {
      const name = pick("row_number", "rank", "dense_rank");
      const keys = `${pick("", "PARTITION BY g", "PARTITION BY g, s")} ORDER BY ${name === "row_number" ? total() : order()}`;
      const ranks = over(q, `SELECT *, ${name}() OVER (${keys}) AS n`);
      return over(
        ranks,
        "SELECT g, s, x, n AS y",
        pick("", `WHERE n ${bound()}`, `WHERE n ${bound()} AND ${condition()}`),
      );
    },
    (q) =>
      over(
        q,
        "SELECT g, s, count(*) AS x, dense_rank() OVER (PARTITION BY g ORDER BY count(*) DESC) AS y",
        `GROUP BY g, s QUALIFY dense_rank() OVER (PARTITION BY g ORDER BY count(*) DESC) ${bound()}`,
      ),
    (q, other) => {
      const on = `a.${pick("g = b.g", "x = b.y", "g = b.g AND a.y = b.x + 1")}${pick("", ` AND ${condition(pick("a.", "b."))}`)}`;
      const [right, kind, where] = [
        other(),
        pick("JOIN", "LEFT JOIN"),
        pick("", `WHERE ${condition(pick("a.", "b."))}`),
      ];
      return both(
        (side) => `SELECT a.g, b.s, a.x, b.y FROM (${side(q)}) a ${kind} (${side(right)}) b ON ${on} ${where}`,
      );
    },
    (q, other) => {
      const [right, kind] = [other(), pick("UNION ALL", "UNION ALL", "UNION")];
      return both((side) => `(${side(q)}) ${kind} (${side(right)})`);
    },
    (q) => {
      const where = `a.x < b.x AND ${condition("b.")}`;
      return both(
        (side) =>
          `WITH w AS (${side(q)}) SELECT a.g, b.s, b.x, a.y FROM w a, w b WHERE a.s = b.s AND a.g = b.g AND ${where}`,
      );
    },
    (q) => ({
      ours: `SELECT g, s, e.v AS x, y FROM (${q.ours}) t LATERAL VIEW explode(array(x, y)) e AS v`,
      theirs: `SELECT g, s, unnest([x, y]) AS x, y FROM (${q.theirs}) t`,
    }),
    (q) => {
      const hive = pick("CLUSTER BY g", "DISTRIBUTE BY s", "SORT BY x DESC", "DISTRIBUTE BY g SORT BY g, y");
      return { ours: `SELECT * FROM (${q.ours}) t ${hive}`, theirs: q.theirs };
    },
    (q) => {
      const keys = total();
      const sorted = `SELECT * FROM (${q.ours}) t DISTRIBUTE BY g SORT BY g, ${keys}`;
      const ranks = {
        ours: `SELECT g, s, x, ${pick("Rank(g) + 1", "row_number(g)")} AS y FROM (${sorted}) t`,
        theirs: `SELECT g, s, x, row_number() OVER (PARTITION BY g ORDER BY ${keys}) AS y FROM (${q.theirs}) t`,
      };
      return over(ranks, "SELECT *", `WHERE y ${bound()}`);
    },
    (q) => {
      const k = small() * pick(1, -1);
      const window = `PARTITION BY g ORDER BY x ${k > 0 ? "DESC" : "ASC"}`;
      const best = {
        ours: `SELECT each_top_k(${k}, g, x, g) AS (y, x, g) FROM (${q.ours}) t`,
        theirs: `SELECT dense_rank() OVER (${window}) AS y, x, g FROM (${q.theirs}) t QUALIFY row_number() OVER (${window}) <= ${Math.abs(k)}`,
      };
      return over(best, "SELECT g, g AS s, x, y");
    },
  ];
  const build = (depth) => {
    if (depth > 0) return pick(...clauses)(build(depth - 1), () => build(pick(0, 1) % depth));
    const scan = `SELECT ${ALL} FROM ${pick("one", "two")}`;
    return { ours: scan, theirs: scan };
  };
  const query = build(pick(1, 2, 3, 4));
  const isOrdered = pick(true, false);
  return { ...over(query, "SELECT *", isOrdered ? `ORDER BY ${total()}` : ""), isOrdered };
}

const cell = (values) => fc.option(values, { freq: 7 });
const integer = cell(fc.integer({ min: -4, max: 12 }));
const row = fc.tuple(cell(fc.constantFrom("a", "b", "c", "d")), fc.constantFrom("p", "q", "R"), integer, integer);
const table = fc.array(row, { maxLength: 30, size: "max" });
const csv = (rows) => `g,s,x,y\n${rows.map((cells) => `${cells.join(",")}\n`).join("")}`;

const jobs = fc.record({
  query: fc.noShrink(fc.noBias(fc.array(fc.nat(100_000), { minLength: 200, maxLength: 200 }))).map(queryFrom),
  one: table,
  two: table,
  options: fc.record(
    {
      splitSize: fc.integer({ min: 40, max: 200 }),
      reducers: fc.integer({ min: 1, max: 4 }),
      types: fc.constant("g=string,s=string,x=int,y=int"),
    },
    { requiredKeys: [] },
  ),
});

test("random queries agree with DuckDB", async () => {
  const property = fc.asyncProperty(jobs, async ({ query, one, two, options }) => {
    const { folder, lines } = workspace({ "one.csv": csv(one), "two.csv": csv(two) });
    const columns = "{g: VARCHAR, s: VARCHAR, x: BIGINT, y: BIGINT}";
    const view = (name) => `${name} AS (FROM read_csv('${folder}/${name}.csv', header = true, columns = ${columns}))`;
    const theirs = await askDuckDb(`WITH ${view("one")}, ${view("two")} ${query.theirs}`);
    const arrange = (rows) => (query.isOrdered ? rows : rows.toSorted());
    expect(arrange(await lines(query.ours, options))).toEqual(arrange(theirs.map((cells) => cells.join(","))));
  });
  await fc.assert(property, {
    seed: Number(process.env.SEED ?? 6),
    numRuns: Number(process.env.RUNS ?? 200),
    endOnFailure: true,
  });
});
