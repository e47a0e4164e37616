import { expect, test } from "vitest";
import { similar } from "../services/index.js";

const items = [Float32Array.of(3, 4), Float32Array.of(0, 1)];
const pairsOf = async (job) => (await job).rows.map((row) => [row.query_id, row.item_id, row.score]);

test("arrays are vectors, and pairs to exclude", async () => {
  expect(await pairsOf(similar([[0, 2]], items, { k: 1, exclude: [] }))).toEqual([[0, 1, 1]]);
  expect(await pairsOf(similar([[0, 2]], items, { k: 1, exclude: [[0, 1]] }))).toEqual([[0, 0, 0.8]]);
  expect(await pairsOf(similar([["a", 0, 2]], { columns: "id,x,y", id: "id", vector: "x..y" }))).toEqual([]);
});

test("no queries or no items give no pairs", async () => {
  expect(await pairsOf(similar([], items))).toEqual([]);
  expect(await pairsOf(similar([{ id: "a", tags: ["x"] }], [], { id: "id", features: "tags" }))).toEqual([]);
});
