import fc from "fast-check";
import { expect, test } from "vitest";
import { sql, top } from "../../services/index.js";
import { sharedCluster } from "../support/cluster.js";
import { fileWith } from "../support/files.js";

const running = sharedCluster({ dataRoots: [], mappers: 1, reducers: 1 });

const score = fc.oneof(
  { weight: 40, arbitrary: fc.integer({ min: -5, max: 12 }).map(String) },
  { weight: 8, arbitrary: fc.constantFrom("", "NA", "NaN", "2.50", "-0", "9007199254740993", "9007199254740992") },
  { weight: 1, arbitrary: fc.constant("stray") },
);
const row = fc.tuple(fc.constantFrom("a", "b", "7", "007", ""), score, fc.constantFrom("x", "y", '"p,\nq"', "1917"));
const file = fc
  .array(row, { minLength: 20, maxLength: 120 })
  .map((rows) => `g,s,t\n${rows.map((cells) => `${cells}\n`).join("")}`);
const reading = fc.record({ splitSize: fc.constantFrom(200, 1e6), onBadRow: fc.constantFrom("skip", "skip", "fail") });

const flags = fc.record({
  by: fc.constantFrom(undefined, "g", "g, t"),
  order: fc.constantFrom("s desc", "s nulls first, t", "t desc, s", "s * 2 desc"),
  k: fc.constantFrom(1, 3, -2),
  ties: fc.constantFrom("row_number", "rank", "dense_rank", "each_top_k"),
  where: fc.constantFrom(undefined, "t <> 'x'", "s > 0"),
});
const script = fc.constantFrom(
  "SELECT * FROM (SELECT k, v, rank() OVER (PARTITION BY k ORDER BY v DESC) r FROM (SELECT s + 1 v, upper(t) k FROM t) a WHERE v < 9) b WHERE r <= 2",
  "SELECT * FROM (SELECT g, s FROM t WHERE t = 'x' UNION ALL SELECT t, s FROM t) u ORDER BY s DESC LIMIT 5",
  "SELECT g, to_ordered_map(s, t, 2) FROM t GROUP BY g",
  "SELECT t, sum(s) FROM t WHERE s < 7 GROUP BY t",
  "SELECT t FROM t WHERE g = 'a' LIMIT 4",
);

const outcomeOf = (job) =>
  job.then(
    ({ rows, report }) => ({ rows, rowsRead: report.rowsRead, rowsSkipped: report.rowsSkipped }),
    ({ code, message }) => ({ code, message }),
  );

test("what a client drops before it sends never changes a result, an error or a count", async () => {
  const property = fc.asyncProperty(file, reading, fc.oneof(flags, script), async (text, options, job) => {
    const t = fileWith(text);
    const run = (where) =>
      typeof job === "string"
        ? sql(job, { table: { t }, ...options, ...where })
        : top(t, { ...job, ...options, ...where });
    expect(await outcomeOf(run({ cluster: running().url }))).toEqual(await outcomeOf(run({})));
  });
  await fc.assert(property, { numRuns: 60, seed: 1 });
});
