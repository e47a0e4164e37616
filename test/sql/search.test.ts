/** The tiled search is an optimisation, so it must answer as the plain join does. */
import { expect, test } from "vitest";
import { workspace } from "../support/sql.js";
import { seeded, times } from "../support/vectors.js";

const random = seeded(3);
const pick = (choices) => choices[Math.floor(random() * choices.length)];
const vector = () => `"[${times(3, () => Math.floor(9 * random()))}]"`;
const table = (rows) => `id,block,v\n${rows.join("\n")}\n`;
const types = "v=array<double>";

async function expectAlike(files, query, isTiled = true) {
  const { run, lines } = workspace(files, { types });
  // No rule sees through the multiplication.
  const plain = query.replaceAll("(q.v, t.v)", "(q.v, t.v) * 1e0");
  expect((await run(query).explain()).includes("Rule similarity-search")).toBe(isTiled);
  const expected = await lines(plain);
  expect(expected.length).toBeGreaterThan(0);
  expect(await lines(query)).toEqual(expected);
}

const withNulls = (count, share) =>
  table(
    times(count, (id) => `${id},${id < 6 ? "few" : pick(["a", "a", "a", "b"])},${random() < share ? "" : vector()}`),
  );

test.each([
  "SELECT each_top_k(4, q.id, cosine_similarity(q.v, t.v), q.id, t.id) FROM q, t WHERE q.id <> t.id",
  "SELECT each_top_k(-300, q.id, euclid_similarity(q.v, t.v), q.id, t.id) FROM q, t",
  "SELECT each_top_k(-5, q.id, manhattan_distance(q.v, t.v), q.id, t.id) FROM q JOIN t ON q.block = t.block",
  "SELECT q.id, t.id, euclid_distance(q.v, t.v) AS s FROM q LEFT JOIN t ORDER BY s DESC, t.id DESC LIMIT 7",
])("a NULL vector has NULL scores, which rank last: %s", async (query) => {
  for (const [queries, items] of [
    [0.2, 0.3],
    [0.2, 1],
    [1, 0.2],
  ]) {
    await expectAlike({ "q.csv": withNulls(30, queries), "t.csv": withNulls(300, items) }, query);
  }
});

test("NULLS FIRST is left to the join", async () => {
  const query = "SELECT q.id, t.id FROM q, t ORDER BY euclid_distance(q.v, t.v) NULLS FIRST LIMIT 3";
  await expectAlike({ "q.csv": withNulls(5, 0), "t.csv": withNulls(20, 0.3) }, query, false);
});

test("untyped ids differ as `<>` says", async () => {
  const numbers = ["1.5", "1.50", "15e-1", "7", "7.0", "007", "12345678901234567890123", "12345678901234567890124"];
  const others = ["2024-01-02", "2024-01-02 00:00:00", "NA", "null", '""', "", "word", '"a,b"'];
  const rows = table([...numbers, ...others].map((id) => `${id},x,"[1,2,3]"`));
  for (const k of times(14, (index) => index + 1)) {
    const query = `SELECT each_top_k(${k}, concat(q.id, '.'), euclid_distance(q.v, t.v), q.id, t.id) FROM q, t`;
    await expectAlike({ "q.csv": rows, "t.csv": rows }, `${query} WHERE q.id <> t.id`);
  }
});
