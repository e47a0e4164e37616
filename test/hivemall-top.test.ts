import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { InputError, top } from "../services/index.js";
import { askDuckDb } from "./support/duckdb.js";
import { CASES, fileWith } from "./support/files.js";
import { csvOf, grouped } from "./support/plans.js";

const casesOf = (name) => JSON.parse(readFileSync(join(CASES, "hivemall", `${name}.json`), "utf8"));
const cell = (value) => (Array.isArray(value) ? JSON.stringify(value) : Object.is(value, -0) ? "-0.0" : value);
const tableOf = (names, rows) =>
  fileWith(csvOf([names, ...rows.map((row) => names.map((name) => cell(row[name] ?? null)))]));
/** In one task, and with a task for nearly every row. */
const RUNS = [{}, { splitSize: 12, reducers: 3 }];

describe("each_top_k", () => {
  /** Where our rules differ from Hivemall's: each row's rank and id. */
  const OURS = {
    null_value: "1 r3, 2 r1",
    nan_top: "1 r4, 2 r3",
    two_nans: "1 r2, 2 r1, 2 r3",
    signed_zero: "1 r1, 1 r2",
    timestamp_nanos_collapse: "1 r1, 2 r2",
    bigint_above_2p53: "1 r1",
    date_value_rejected: "1 r1",
    unclustered_input: "1 r3, 1 r2",
  };
  const cases = casesOf("each_top_k").filter(({ params }) => params.k !== "column");

  test.each(cases)("$name", async ({ name, params, rows, expected, error, order_dependent }) => {
    const input = tableOf(["group", "value", "id"], rows);
    const types = { group: params.group_type, value: params.value_type };
    for (const run of RUNS) {
      const job = top(input, { by: "group", score: "value", k: params.k, ties: "each_top_k", types, ...run });
      if (name in OURS) {
        expect((await job).rows.map(({ rank, id }) => `${rank} ${id}`).join(", ")).toBe(OURS[name]);
      } else if (error) {
        await expect(job).rejects.toThrow(InputError);
      } else {
        const compared = (row) => JSON.stringify([row.group, row.rank, order_dependent ? row.value : row.id]);
        expect((await job).rows.map(compared).sort()).toEqual(expected.map(compared).sort());
      }
    }
  });

  test.each([
    ["topk_uniform", 5],
    ["topk_many_groups_tail", -3],
  ])("%s", async (name, k) => {
    const path = join(CASES, "hivemall", "large", name);
    const options = {
      by: "group",
      score: "value",
      k,
      ties: "each_top_k",
      select: "value, group, id",
      splitSize: "8KB",
    };
    const { rows } = await top(`${path}.input.csv`, options);
    const expected = await askDuckDb(`SELECT rank::INT, value, "group", id FROM '${path}.expected.csv' ORDER BY 3, 1`);
    expect(rows.map(Object.values)).toEqual(expected);
  });
});

/** Hivemall's ties depend on arrival, where ours go by source position. It also ranks NaN highest, where we skip it. */
const OURS = {
  tie_at_cutoff: ["a", "b"],
  ties_no_k_not_stable: ["e", "a", "b", "c", "d"],
  kv_map_duplicate_key_shrinks: [
    [9, "a"],
    [4, "c"],
  ],
  nan_key: [
    [3, "c"],
    [2, "d"],
  ],
};

async function check(call, { name, params, rows, expected, error }) {
  const types = { key: params.key_type ?? "int", value: params.value_type };
  for (const run of RUNS) {
    const job = grouped([], [`${call} as result`])(tableOf(["key", "value"], rows), { types, ...run });
    const spelled = (_, value) => (value === Number.POSITIVE_INFINITY ? "Infinity" : value);
    if (error) await expect(job).rejects.toThrow(InputError);
    else expect(JSON.stringify((await job).rows, spelled)).toBe(JSON.stringify([{ result: OURS[name] ?? expected }]));
  }
}

test.each(casesOf("to_ordered_map"))("to_ordered_map: $name", (given) => {
  const option = given.params.k ?? given.params.reverse;
  return check(`to_ordered_map(key, value${option === undefined ? "" : `, ${option}`})`, given);
});

test.each(casesOf("to_ordered_list"))("to_ordered_list: $name", (given) => {
  const { with_key, options } = given.params;
  return check(`to_ordered_list(value${with_key ? ", key" : ""}${options ? `, '${options}'` : ""})`, given);
});
