/** Each query makes more text from one batch of rows than a batch may hold, so it succeeds only in slices. */
import { join } from "node:path";
import { expect, test } from "vitest";
import { range } from "../../shared/model/collections.js";
import { workspace } from "../support/sql.js";

const ROWS = 1500;
const { lines, folder } = workspace({
  "t.csv": `i,n,s\n${range(ROWS)
    .map((i) => `${i},${i < 500 ? 1 : 280_000},a`)
    .join("\n")}`,
  "long.csv": `s\n${`${"x".repeat(3000)}\n`.repeat(200)}`,
  "functions.mjs": 'export const pad = (i) => "x".repeat(190_000) + i;',
});

test.each([
  ["a constant", "select max(length(concat(repeat('x', 190000), i))) from t", "190004"],
  ["a count that jumps in mid-batch", "select count(*) from t where length(repeat(s, n)) > 1", "1000"],
  ["a count that is computed", "select max(length(p)) from (select space(length(repeat(s, n))) p from t) u", "280000"],
  ["many copies of a column", `select max(length(concat(${Array(500).fill("s")}))) from long`, "1500000"],
  ["a user's function", "select max(length(pad(i))) from t", "190004"],
])("text from %s", async (_, query, expected) => {
  const functions = query.includes("pad(i)") ? join(folder, "functions.mjs") : undefined;
  expect(await lines(query, { functions })).toEqual([expected]);
});

test("predicting a size blames no row for a value that is never computed", async () => {
  const count = "if(i < 0, repeat('x', s + length(repeat(s, 99999999 + i))), 'none')";
  expect(await lines(`select max(${count}) from t`)).toEqual(["none"]);
});
