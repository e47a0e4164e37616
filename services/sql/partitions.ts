import { writeLines } from "../../shared/engine/batch/lines.js";
import { readStrings } from "../../shared/engine/batch/vector.js";
import { RunOutput } from "../../shared/engine/shuffle/run-output.js";
import { type Result, resultCells } from "../../shared/formats/output/result.js";
import { SPAN_BYTES } from "../../shared/kernels/layout.js";
import { InputError } from "../../shared/model/errors.js";
import { MIB } from "../../shared/model/limits.js";
import { LocalBlocks } from "../../shared/runtime/local-blocks.js";

/** Partitioning by the wrong column, such as an id, should fail before it has filled a disk with folders. */
const MAX_PARTITIONS_WRITTEN = 10_000;
const BUFFER_BYTES = 16 * MIB;

export interface Partition {
  values: (string | null)[];
  /** Valid until the next partition is asked for. */
  rows: Result;
}

/** Cuts a result that is sorted by its last `count` columns wherever they change, and leaves those columns out. */
export async function* partitionsOf(result: Result, count: number): AsyncIterable<Partition> {
  const columns = result.columns.slice(0, -count);
  let open: { values: Partition["values"]; blocks: LocalBlocks; output: RunOutput } | undefined;
  let partitions = 0;

  function release(): void {
    open?.output.dispose();
    open?.blocks.close();
    open = undefined;
  }

  async function* close(): AsyncIterable<Partition> {
    if (!open) return;
    const { values, blocks, output } = open;
    await output.endRun(0);
    await output.settle();
    yield { values, rows: { columns, runs: output.runs, isOrdered: true, blocks } };
    release();
  }

  function start(values: Partition["values"]): NonNullable<typeof open> {
    if (++partitions > MAX_PARTITIONS_WRITTEN) {
      const message = `The statement writes more than the limit of ${MAX_PARTITIONS_WRITTEN} partitions`;
      throw new InputError("TOO_MANY_PARTITIONS", message, { hint: "The query's last columns choose the partition." });
    }
    const blocks = new LocalBlocks(BUFFER_BYTES);
    return { values, blocks, output: new RunOutput(blocks, "partition", false) };
  }

  try {
    for await (const { rows, columns: cells, arena } of resultCells(result)) {
      const keys = cells.slice(-count).map((spans) => readStrings(spans, rows, arena));
      const { spans } = writeLines(cells.slice(0, -count), rows, arena);
      const holds = (row: number, values: Partition["values"]): boolean =>
        keys.every((key, place) => key[row] === values[place]);
      for (let first = 0, end = 0; first < rows; first = end) {
        if (open && !holds(first, open.values)) yield* close();
        open ??= start(keys.map((key) => key[first]));
        while (end < rows && holds(end, open.values)) end++;
        const lines = spans + first * SPAN_BYTES;
        await open.output.addRows(lines, lines, end - first);
      }
    }
    yield* close();
  } finally {
    release();
  }
}
