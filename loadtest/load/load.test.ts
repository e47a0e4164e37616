import { appendFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { range, sum } from "../../shared/model/collections.js";
import { MIB } from "../../shared/model/limits.js";
import { folderWith } from "../../test/support/files.js";
import { KINDS } from "./kinds.js";
import { unitCosts } from "./sizing.js";
import { memoryTrend } from "./summary.js";
import { Workload } from "./workload.js";

const specOf = (kind) => ({ name: kind.name, kind, rows: 300, skew: "hot", isStreamed: false, splits: 2, reducers: 2 });

test("each kind of job agrees with its answer, and a changed result is called wrong", async () => {
  const workload = new Workload(folderWith());
  const specs = KINDS.map(specOf);
  await workload.prepare(specs);
  const outcomes = async () => {
    const found = [];
    for (const spec of specs) found.push((await workload.run(spec, {}, 60_000)).outcome);
    return found;
  };
  expect(await outcomes()).toEqual(specs.map(() => "right"));
  appendFileSync(join(workload.dataRoot, "300-hot.csv"), "300,new,d9,u1,1,1,1,1\n");
  expect(await outcomes()).toEqual(specs.map(() => "wrong"));
});

test("a job that never ends is called hung, even if it ignores its signal", async () => {
  const stuck = specOf({ name: "stuck", start: () => new Promise(() => {}) });
  expect((await new Workload(folderWith()).run(stuck, {}, 10)).outcome).toBe("hung");
});

test("memory that warms up and swings is level, and a leak under the same swings is not", () => {
  const level = range(200).map((at) => (Math.min(at, 30) + 100 * (at % 3)) * MIB);
  expect(memoryTrend(level).isLevel).toBe(true);
  expect(memoryTrend(level.map((bytes, at) => bytes + (at * MIB) / 2)).isLevel).toBe(false);
});

test("unit costs are recovered from trials that mix the units", () => {
  const costs = { jobs: 0.003, tasks: 0.0005, shuffled: 0.002, returned: 0.001, streamed: 0.004 };
  const units = Object.keys(costs);
  const trial = (...counts) => {
    const amounts = Object.fromEntries(units.map((unit, place) => [unit, counts[place] ?? 0]));
    return { amounts, cpu: { redis: sum(units, (unit) => amounts[unit] * costs[unit]) } };
  };
  const trials = [
    trial(400, 800),
    trial(20, 4000, 1),
    trial(3, 40, 600),
    trial(2, 20, 900, 900),
    trial(3, 150, 90, 9, 600),
  ];
  const found = unitCosts(Object.fromEntries(units.map((unit, place) => [unit, trials[place]])), "redis");
  for (const unit of units) expect(found[unit]).toBeCloseTo(costs[unit], 9);
});
