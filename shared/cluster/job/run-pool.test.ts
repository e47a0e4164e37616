import fc from "fast-check";
import { expect, test } from "vitest";
import { RunPool } from "./run-pool.js";

const step = fc.record({
  partition: fc.integer({ min: 0, max: 2 }),
  rows: fc.integer({ min: 1, max: 50 }),
  finishesFold: fc.boolean(),
});

test("every run is in the pool or in one fold, and every row is kept or counted as pruned", () => {
  let folds = 0;
  const property = fc.property(fc.array(step, { minLength: 20, maxLength: 200 }), (steps) => {
    const pool = new RunPool({ name: "s0", stage: 0, partitions: 3 }, 300);
    const live = new Set();
    let added = 0;
    const runOf = (name, partition, rows) => live.add(name) && { name, partition, rows, bytes: rows, blocks: 1 };
    for (const [index, { partition, rows, finishesFold }] of steps.entries()) {
      pool.add([runOf(`map${index}`, partition, rows)]);
      added += rows;
      const [fold] = pool.folds;
      if (fold && finishesFold) {
        for (const { name } of fold.consumes) live.delete(name);
        expect(pool.addFolded(fold.id, { runs: [runOf(fold.id, fold.task.partition, 2)] })).toBe(true);
        folds++;
      }
      const held = [...pool.runs, ...pool.folds.flatMap(({ consumes }) => consumes)];
      expect(held.map(({ name }) => name).sort()).toEqual([...live].sort());
      expect(held.reduce((rows, run) => rows + run.rows, pool.rowsPruned)).toBe(added);
    }
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
  expect(folds).toBeGreaterThan(0);
});
