import { expect, test } from "vitest";
import { sql } from "../../../services/index.js";

test("a word with a quote or a bracket in it makes no list, for subscripts as for other functions", async () => {
  const t = ["[a,b]", '[a,b"c]', "[a,b[c]", "[a,b{c]"].map((l) => ({ l }));
  const { rows } = await sql("SELECT l[0] AS first, array_min(l) AS least FROM t", { table: { t } });
  expect(rows.map(({ first }) => first)).toEqual(["a", null, null, null]);
  expect(rows.map(({ least }) => least)).toEqual(["a", null, null, null]);
});
