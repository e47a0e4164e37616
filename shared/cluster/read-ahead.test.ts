import { expect, test } from "vitest";
import { range } from "../model/collections.js";
import { ReadAhead } from "./read-ahead.js";

/** Every run has 20 blocks, each holding its own name. */
function store({ failures = 0 } = {}) {
  const counts = [];
  const ahead = new ReadAhead(async (run, first, count) => {
    if (counts.push(count) <= failures) throw new Error("away");
    return range(Math.max(0, Math.min(count, 20 - first))).map((place) => Buffer.from(`${run}/${first + place}`));
  });
  return { counts, take: async (name) => (await ahead.take(name))?.toString() };
}

test("a run is fetched in groups, as often as it is read", async () => {
  const { counts, take } = store();
  const names = range(20).map((index) => `run/${index}`);
  expect(await Promise.all(names.map(take))).toEqual(names);
  for (const name of names) expect(await take(name)).toBe(name);
  expect(counts).toHaveLength(6);
  expect(await take("run/20")).toBeUndefined();
});

test("a merge of many runs holds a bounded number of blocks", async () => {
  const { counts, take } = store();
  for (const run of range(500)) await take(`run${run}/0`);
  expect(counts.reduce((total, count) => total + count - 1, 0)).toBeLessThanOrEqual(64);
});

test("a request that failed is not remembered", async () => {
  const { take } = store({ failures: 1 });
  await expect(take("run/0")).rejects.toThrow("away");
  expect(await take("run/1")).toBe("run/1");
});
