/** Queries with hundreds of outputs. Each would need more than a thread's heap if memory grew with their number. */
import { expect, test } from "vitest";
import { range, sum } from "../shared/model/collections.js";
import { workspace } from "./support/sql.js";

const rows = range(33_000).map((y) => ({ x: y % 499, y }));
const { lines } = workspace({
  "narrow.csv": `x,y\n${rows.map(({ x, y }) => `${x},${y}\n`).join("")}`,
  "wide.csv": [range(600).map((column) => `c${column}`), ...range(9).map((row) => range(600).map((c) => c + (row % 4)))]
    .map((cells) => `${cells}\n`)
    .join(""),
});

test("a pivot with 450 sums", async () => {
  const select = range(450).map((x) => `sum(if(x = ${x}, y, 0))`);
  const totals = range(450).map((x) => sum(rows, (row) => (row.x === x ? row.y : 0)));
  expect(await lines(`select ${select} from narrow`)).toEqual([totals.join()]);
});

test("450 computed columns", async () => {
  const found = await lines(`select ${range(450).map((step) => `x + ${step}`)} from narrow`);
  expect(found).toHaveLength(rows.length);
  for (let row = 0; row < rows.length; row += 97) {
    expect(found[row]).toBe(`${range(450).map((step) => rows[row].x + step)}`);
  }
});

test("the least, the greatest and the distinct count of 600 columns", async () => {
  const select = range(600).map((column) => `min(c${column}), max(c${column}), count(distinct c${column})`);
  const expected = range(600).flatMap((column) => [column, column + 3, 4]);
  expect(await lines(`select ${select} from wide`, { reducers: 3 })).toEqual([expected.join()]);
});
