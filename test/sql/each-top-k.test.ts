import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { sql } from "../../services/index.js";
import { sharedCluster } from "../support/cluster.js";
import { CASES } from "../support/files.js";
import { workspace } from "../support/sql.js";

const cases = JSON.parse(readFileSync(join(CASES, "hivemall/each_top_k.json"), "utf8"));

/** Where our rule is not Hivemall's, or Hivemall is wrong: the rank and id of each row. */
const OUR_ANSWERS = {
  null_value: "1:r3 2:r1",
  nan_top: "1:r4 2:r3",
  two_nans: "1:r2 2:r1 2:r3",
  signed_zero: "1:r1 1:r2",
  timestamp_nanos_collapse: "1:r1 2:r2",
  bigint_above_2p53: "1:r1",
  date_value_rejected: "1:r1",
  per_group_k_zero_leaks: "1:r3 2:r2",
  per_group_k_zero_first: "",
  per_group_k_null_group_first: "1:r3 1:r2",
  per_group_k_empty_input: "",
  unclustered_input: "1:r3 1:r2",
};

const ERRORS = { k_zero: /whole number other than 0/, non_numeric_string: /t\.csv:3.*"pear"/ };

const quote = (value) =>
  value === null ? "" : `"${(Array.isArray(value) ? JSON.stringify(value) : String(value)).replaceAll('"', '""')}"`;

async function check({ name, params, rows, expected, order_dependent }, options = {}) {
  const lines = rows.map(({ group, value, id, k = 0 }) => `${[group, value, id, k].map(quote).join(",")}\n`);
  const types = { g: params.group_type, v: params.value_type, k: "int" };
  const { run } = workspace({ "t.csv": `g,v,id,k\n${lines.join("")}` }, { types, ...options });
  const k = params.k === "column" ? "k" : params.k;
  const job = run(`SELECT each_top_k(${k}, g, v, g, id, v) AS (rank, value, g, id, v) FROM t`);
  if (name in ERRORS) return expect(job).rejects.toThrow(ERRORS[name]);

  const found = (await job).rows;
  // The score comes back as it was given, and not as a double.
  expect(found.map((row) => row.value)).toEqual(found.map((row) => row.v));
  if (name in OUR_ANSWERS)
    return expect(found.map(({ rank, id }) => `${rank}:${id}`).join(" ")).toBe(OUR_ANSWERS[name]);
  // Among ties Hivemall's choice depends on arrival, so such a row is known by its score alone.
  const identify = (id) => (order_dependent ? rows.find((row) => row.id === id).value : id);
  const summary = (group, rank, id) => JSON.stringify([group, rank, identify(id)]);
  expect(found.map(({ g, rank, id }) => summary(g, rank, id)).sort()).toEqual(
    expected.map(({ group, rank, id }) => summary(group, rank, id)).sort(),
  );
}

test.each(cases)("$name", (one) => check(one));

describe("on a cluster", () => {
  const running = sharedCluster({ mappers: 1, reducers: 1 });
  test.each(cases)("$name", (one) => check(one, { cluster: running().url }));
});

const large = (name) => join(CASES, "hivemall/large", name);
const expectedOf = async (name) => (await sql("SELECT * FROM e", { table: { e: large(`${name}.expected.csv`) } })).rows;

test.each([
  ["topk_uniform", 5],
  ["topk_many_groups_tail", -3],
])("%s", async (name, k) => {
  const query = `SELECT each_top_k(${k}, \`group\`, value, \`group\`, id) AS (rank, value, \`group\`, id) FROM t`;
  expect((await sql(query, { table: { t: large(`${name}.input.csv`) } })).rows).toEqual(await expectedOf(name));
});

test("knn_top10", async () => {
  const query = `SELECT each_top_k(10, q.id, angular_similarity(split(q.features, ','), split(t.features, ',')), q.id, t.id, t.y)
    AS (rank, similarity, base_id, neighbor_id, y) FROM q LEFT OUTER JOIN t`;
  const { rows } = await sql(query, { table: { q: large("knn_queries.tsv"), t: large("knn_items.tsv") } });
  const expected = await expectedOf("knn_top10");
  expect(rows).toEqual(expected.map((row) => ({ ...row, similarity: expect.closeTo(row.similarity, 6) })));
});
