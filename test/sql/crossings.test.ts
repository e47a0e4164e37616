import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { similar } from "../../services/index.js";
import { workspace } from "../support/sql.js";

const jsonLines = (rows) => rows.map((row) => `${JSON.stringify(row)}\n`).join("");

const { run, lines, folder } = workspace({
  "t.csv": "id,g,v,d\n1,a,10,2024-01-02\n2,,9,\n3,0,0,1970-01-01\n4,,,\n",
  "j.jsonl": jsonLines([
    { id: 1, v: [3, 4], m: { a: 3, b: 4 } },
    { id: 2, v: null, m: { a: 1 } },
    { id: 3, v: [0, 1], m: { b: 2, c: null } },
  ]),
});

describe("a join on <=>", () => {
  test.each([
    ["a.g <=> b.g", "1,1 2,2 2,4 3,3 4,2 4,4"],
    ["b.d IS NOT DISTINCT FROM cast(a.d AS date)", "1,1 2,2 2,4 3,3 4,2 4,4"],
    ["cast(a.v AS double) <=> b.v", "1,1 2,2 3,3 4,4"],
    ["(a.v > 0) <=> (b.v > 9)", "1,1 2,1 3,2 3,3 4,4"],
  ])("has keys, and tells NULL from its stand-in: %s", async (condition, pairs) => {
    for (const kind of ["JOIN", "LEFT JOIN"]) {
      const query = `SET hive.mapred.mode=strict; SELECT a.id, b.id FROM t a ${kind} t b ON ${condition}`;
      expect((await lines(query)).join(" ")).toBe(pairs);
    }
  });
});

describe("a nested order key", () => {
  test("that is built in place orders by its members, not its text", async () => {
    expect(await lines("SELECT id FROM t ORDER BY array(v, id)")).toEqual(["3", "2", "1", "4"]);
    expect(await lines("SELECT id FROM t ORDER BY struct(v, id) DESC LIMIT 2")).toEqual(["1", "2"]);
  });

  test("is otherwise refused, unless it only clusters", async () => {
    await expect(run("SELECT id FROM j ORDER BY v")).rejects.toThrow("v is array<bigint>, which has no order");
    expect((await lines("SELECT id FROM j CLUSTER BY v")).sort()).toEqual(["1", "2", "3"]);
  });
});

test("JSON objects with different keys are features", async () => {
  const { rows } = await similar(join(folder, "j.jsonl"), { id: "id", features: "m", k: 1 });
  expect(rows.map((row) => `${row.score},${row.item_id}`)).toEqual(["0.8,3", "0.6,1", "0.8,1"]);
  const scores = await lines("SELECT cosine_similarity(a.m, b.m) FROM j a, j b WHERE a.id = 1");
  expect(scores).toEqual(["1", "0.6", "0.8"]);
});

test("a threshold keeps NULL vectors out of the search, as it keeps their pairs out of the join", async () => {
  const score = "cosine_similarity(a.v, b.v)";
  const query = `SELECT each_top_k(2, a.id, ${score}, b.id) FROM j a, j b WHERE ${score} > 0.5`;
  expect(await run(query).explain()).toContain("Rule similarity-search");
  expect(await lines(query)).toEqual(["1,1,1", "2,0.8,3", "1,1,3", "2,0.8,1"]);
});

describe("vectors in untyped cells", () => {
  const { run, lines } = workspace({ "c.csv": 'id,x,y,e,f\n1,1,0,"[1,0]","3,17"\n2,0,1,"[0,1]",17\n' });
  const tiled = (score) => `SELECT each_top_k(2, a.id, ${score}, b.id) FROM c a, c b WHERE a.id = 1`;
  const plain = (score) => `SELECT b.id, ${score}, b.id FROM c a, c b WHERE a.id = 1`;

  test.each([
    ["manhattan_distance(array(a.x, a.y), array(b.x, b.y)) * -1 + 2", "2", "0"],
    ["cosine_similarity(array(a.x, a.y), array(b.x, b.y))", "1", "0"],
    ["cosine_similarity(cast(a.e AS array<double>), b.e)", "1", "0"],
    ["cosine_similarity(cast(a.e AS array<string>), cast(b.e AS array<string>))", "1", "1"],
    ["euclid_similarity(a.f, b.f)", "1", "0.5"],
  ])("%s", async (score, own, other) => {
    for (const query of [tiled, plain]) {
      expect((await lines(query(score))).map((line) => line.split(",")[1])).toEqual([own, other]);
    }
  });

  test("are refused where they could be dense or sparse", async () => {
    for (const query of [tiled, plain]) {
      await expect(run(query("cosine_similarity(a.e, b.e)"))).rejects.toThrow("could be a dense vector");
    }
  });
});

test("a stateful rank in WHERE counts the rows that reach it, and prunes in the mappers", async () => {
  const from = "FROM (SELECT * FROM t DISTRIBUTE BY g SORT BY g, id DESC) s";
  expect(await lines(`SELECT id ${from} WHERE Rank(g) < 1`)).toEqual(["3", "1", "4"]);
  expect(await lines(`SELECT id ${from} WHERE id < 4 AND row_number(g) = 1`)).toEqual(["3", "1", "2"]);
  expect(await lines(`SELECT id ${from} WHERE row_number(g) = 1 AND id < 4`)).toEqual(["3", "1"]);
  expect(await run(`SELECT id ${from} WHERE Rank(g) < 1`).explain()).toContain("Rule rank-filter");
});
