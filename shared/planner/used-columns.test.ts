import { expect, test } from "vitest";
import { usedColumns } from "./used-columns.js";

const column = (index) => ({ kind: "column", index, name: "renamed", type: "bigint" });
const call = (...args) => ({ kind: "call", name: "f", args, type: "bigint" });

test.each([
  ["the operator", [], [call(column(2))], "c"],
  ["a filter", [{ kind: "filter", condition: call(column(0)) }], [column(3)], "ad"],
  ["a projection", [{ kind: "project", values: [column(3), column(2), call(column(0))] }], [column(1)], "ac"],
  ["an appended column", [{ kind: "explode", collection: column(1) }], [column(4)], "b"],
  ["nothing", [], [], ""],
])("traces columns through %s", (_, steps, values, expected) => {
  const columns = [..."abcd"].map((name) => ({ name, type: "bigint" }));
  const stage = { inputs: [{ columns, steps }], operator: { kind: "copy", values } };
  expect([...usedColumns(stage, 0)].join("")).toBe(expected);
});
