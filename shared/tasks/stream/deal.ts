import { toSpans } from "../../engine/batch/convert.js";
import { writeLines } from "../../engine/batch/lines.js";
import { concatenate, selectionOf, spanLength, spanStart } from "../../engine/batch/vector.js";
import { blockBatches } from "../../engine/shuffle/block-batches.js";
import { RunOutput } from "../../engine/shuffle/run-output.js";
import { Scope } from "../../kernels/arena.js";
import { kernels } from "../../kernels/heap.js";
import { range, sum } from "../../model/collections.js";
import { InputError } from "../../model/errors.js";
import type { Block, BlockStore } from "../../model/run.js";

/**
 * Deals rows into `count` batches by the hash of their key columns, so that a group's rows meet in one mapper's batch
 * and prune each other. The hash only affects speed: the shuffle still partitions by the key itself.
 */
export async function dealByKey(
  blocks: readonly Block[],
  { columns, keyColumns, count }: { columns: number; keyColumns: readonly number[]; count: number },
): Promise<Block[][]> {
  const scope = new Scope();
  const dealt = range(count).map((): Block[] => []);
  const outputs = dealt.map((own) => {
    const store: BlockStore = { put: async (_, block) => void own.push(block), get: Promise.reject };
    return scope.own(new RunOutput(store, ""));
  });
  const every = range(columns);
  try {
    for await (const { batch } of blockBatches(blocks, columns)) {
      const { rows, arena } = batch;
      const cells = (from: typeof batch, indexes: readonly number[]): number[] =>
        indexes.map((index) => toSpans(from.column(index), "string", from.rows, arena));
      const keys = concatenate(cells(batch, keyColumns), rows, arena, true);
      const picks = range(count).map((): number[] => []);
      for (let row = 0; row < rows; row++) {
        picks[kernels.partitionOf(spanStart(keys, row), Math.max(0, spanLength(keys, row)), count)].push(row);
      }
      for (const [index, pick] of picks.entries()) {
        const own = batch.take(selectionOf(pick, arena));
        const lines = own.verbatimLines(every) ?? writeLines(cells(own, every), own.rows, arena).spans;
        await outputs[index].addRows(own.positions(), lines, own.rows);
      }
    }
    for (const output of outputs) await output.endRun(0);
  } finally {
    scope.dispose();
  }
  const rowsOf = (own: readonly Block[]): number => sum(own, (block) => block.rows);
  if (sum(dealt, rowsOf) !== rowsOf(blocks)) throw new InputError("BAD_REQUEST", "A chunk's rows do not fit its table");
  return dealt;
}
