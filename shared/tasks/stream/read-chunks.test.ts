import { describe, expect, test } from "vitest";
import { clicks } from "../../../test/support/cluster-data.js";
import { fileWith } from "../../../test/support/files.js";
import { openTable } from "../../formats/table.js";
import { planTop } from "../../planner/top.js";
import { storage } from "../../runtime/storage/storage.js";
import { Schedule } from "../job/schedule.js";
import { ChunkReader } from "./read-chunks.js";

const shape = { mapSlots: 1, reduceSlots: 1, maxSplitBytes: 2 ** 30 };

async function readerOf(text, options) {
  const plan = await planTop(await openTable(await storage.list(fileWith(text)), {}, storage), options);
  const reader = new ChunkReader(plan, storage);
  async function read(task, { stopsEarly = false } = {}) {
    const chunks = [];
    for await (const { blocks, ...reading } of reader.chunks({ task, inputs: [0], chunkBytes: 4096 })) {
      const lines = blocks.flatMap(({ block }) => Buffer.from(block.lines).toString().split("\n").slice(0, -1));
      chunks.push({ ...reading, lines });
      if (stopsEarly) break;
    }
    return chunks;
  }
  return { read, tasks: [...new Schedule(plan, shape).wanted.values()] };
}

const linesOf = (chunks) => chunks.flatMap(({ lines }) => lines);

describe("a client's sieve", () => {
  const text = clicks(60_000, { groups: 20 });
  const topK = { by: "page", score: "clicks", select: "user", k: 3, splitSize: "300KB" };

  test("sends few rows, with every winner among them, and counts the rest", async () => {
    const { read, tasks } = await readerOf(text, { ...topK, where: "clicks < 900" });
    const all = [];
    for (const task of tasks) all.push(await read(task));
    const sent = linesOf(all.flat());
    const rows = text
      .replace(/"a,""b""\n.*"/g, "")
      .split("\n")
      .slice(1, -1)
      .map((line) => line.split(","));
    const passing = rows.filter(([, , score]) => score < 900).sort((a, b) => b[2] - a[2]);
    for (const page of new Set(rows.map(([own]) => own))) {
      for (const row of passing.filter(([own]) => own === page).slice(0, 3))
        expect(sent).toContain(`${row.slice(0, 3)},`);
    }
    expect(sent.length).toBeLessThan(3000);
    const total = (name) => all.reduce((sum, chunks) => sum + chunks.at(-1).counts[name], 0);
    expect([total("rowsRead"), total("rowsPruned")]).toEqual([60_000, passing.length - sent.length]);
  });

  test("gives a task the same chunks whenever it is asked for", async () => {
    const { read, tasks } = await readerOf(text, topK);
    const first = [];
    for (const task of tasks) first.push(await read(task));
    expect(first[2].length).toBeGreaterThan(1);
    for (const place of [2, 2, 0, 3, 1, 2]) {
      expect(await read(tasks[place])).toEqual(first[place]);
      if (place === 1) await read(tasks[2], { stopsEarly: true });
    }
  });

  test("does not let a row that is read twice prove a cut-off", async () => {
    const { read, tasks } = await readerOf("s\n9\n5\n", { score: "s", k: 2 });
    for (const task of [tasks[0], tasks[0], { ...tasks[0], id: "s0-map0-again", isolated: true }]) {
      expect(linesOf(await read(task))).toEqual(["9", "5"]);
    }
  });

  test("leaves a filter that depends on the row's position to the mappers", async () => {
    const { read, tasks } = await readerOf("s\n9\n5\n1\n", { score: "s", k: 1, where: "rand(1) < 0.5" });
    expect(linesOf(await read(tasks[0]))).toEqual(["9", "5", "1"]);
  });
});
