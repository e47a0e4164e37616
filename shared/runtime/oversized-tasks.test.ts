import { expect, test } from "vitest";
import { workspace } from "../../test/support/sql.js";
import { range } from "../model/collections.js";

const rows = range(6).map((row) => `${row},${"x".repeat(5e6)}\n`);
const { lines } = workspace({ "t.csv": `n,text\n${rows.join("")}` }, { memory: "16MB", threads: 2, splitSize: "5MB" });

test("tasks with long rows all get their turn, also after a job that failed in one", async () => {
  await expect(lines("select sum(length(repeat(text, 9))) from t")).rejects.toThrow("16MB");
  expect(await lines("select count(*), sum(length(text)) from t")).toEqual(["6,30000000"]);
});
