import { Region, Scope } from "../../kernels/arena.js";
import { kernels, release } from "../../kernels/heap.js";
import { MergeStop } from "../../kernels/layout.js";
import { sum } from "../../model/collections.js";
import { type Block, type BlockReader, blockName, type Run } from "../../model/run.js";
import type { ReduceTask, RunPiece } from "../../model/task.js";
import type { TaskContext } from "../operator.js";
import { BLOCK_BYTES, loadBlock, recycleBlock } from "./block-buffers.js";
import { BlockBuilder } from "./block-builder.js";
import type { Ranker } from "./ranker.js";
import { RunOutput } from "./run-output.js";

/** Room for 16 runs. With fewer at a time, a merge makes too many passes over its rows. */
const MIN_MERGE_BYTES = 16 * 3 * BLOCK_BYTES;

export const wholeRun = (run: Run): RunPiece => ({ run: run.name, start: 0, end: run.blocks });

/** A run's blocks, each fetched while the `lookahead` before it are in use, and valid until the next is asked for. */
export async function* readBlocks(
  reader: BlockReader,
  { run, start, end }: RunPiece,
  isLastUse = false,
  lookahead = 4,
): AsyncGenerator<Block, void> {
  const fetching: Promise<Block>[] = [];
  for (let next = start; next < end || fetching.length > 0; ) {
    while (next < end && fetching.length <= lookahead) {
      const block = reader.get(blockName(run, next++), isLastUse);
      block.catch(() => {}); // It is awaited in its turn, unless the caller stops first.
      fetching.push(block);
    }
    const block = await (fetching.shift() as Promise<Block>);
    yield block;
    recycleBlock(block);
  }
}

export interface MergeOptions {
  ranker?: Ranker;
  /** Starts each line with its rank. */
  numbered?: boolean;
  /** `nothing` only runs the rows past the ranker. */
  keep?: "keys" | "lines" | "nothing";
  isLastUse?: boolean;
}

/** Merges sorted runs by key, the earlier run first among equals. Each block is valid until the next is asked for. */
export async function* mergeRuns(
  reader: BlockReader,
  runs: readonly Run[],
  options: MergeOptions = {},
): AsyncIterable<Block> {
  const { ranker, numbered = false, keep = "keys" } = options;
  const scope = new Scope();
  const merge = kernels.createMerge(runs.length);
  try {
    const builder = scope.own(new BlockBuilder(keep === "keys"));
    const lookahead = runs.length > 8 ? 1 : 4;
    const inputs = runs.map((run) => readBlocks(reader, wholeRun(run), options.isLastUse, lookahead));
    const regions = runs.map(() => scope.own(new Region()));
    const feed = (input: number, { value: block }: IteratorResult<Block, void>): void => {
      const { keys, lines } = block ? loadBlock(block, regions[input]) : { keys: 0, lines: 0 };
      kernels.feedMerge(merge, input, block?.rows ?? 0, keys, lines);
    };
    for (const [input, first] of (await Promise.all(inputs.map((blocks) => blocks.next()))).entries())
      feed(input, first);
    for (;;) {
      const stop = kernels.mergeStep(merge, ranker?.pointer ?? 0, numbered, keep === "nothing" ? 0 : builder.pointer);
      if (stop >= 0) {
        feed(stop, await inputs[stop].next());
        continue;
      }
      const block = builder.close();
      if (block.rows > 0) yield block;
      if (stop === MergeStop.Done) return;
    }
  } finally {
    release(merge);
    scope.dispose();
  }
}

/** The block in use, its copy in the heap, and the one fetched ahead. */
const mergeCost = (run: Run): number => 3 * Math.min(run.bytes, Math.max(BLOCK_BYTES, run.bytes / run.blocks));

/** Merges a reducer's runs. If they are too many for its memory, it first merges them in sets into longer runs. */
export async function* mergePartition(
  context: TaskContext<ReduceTask>,
  options: MergeOptions = {},
  runs: readonly Run[] = context.task.runs,
): AsyncIterable<Block> {
  const { blocks, task } = context;
  const memoryBytes = Math.max(context.memoryBytes, MIN_MERGE_BYTES);
  let { isLastUse } = task;
  for (let pass = 0; runs.length > 2 && sum(runs, mergeCost) > memoryBytes; pass++) {
    const longer = context.scope.own(new RunOutput(blocks, `${context.output.attempt}-${runs[0].name}-p${pass}`));
    for (let first = 0, end = 0; first < runs.length; first = end) {
      for (let cost = 0; end < runs.length && (end < first + 2 || cost < memoryBytes); ) cost += mergeCost(runs[end++]);
      for await (const block of mergeRuns(blocks, runs.slice(first, end), { isLastUse })) await longer.addBlock(block);
      await longer.endRun(task.partition);
      await context.breathe();
    }
    await longer.settle();
    runs = longer.runs;
    isLastUse = true;
  }
  for await (const block of mergeRuns(blocks, runs, { ...options, isLastUse })) {
    yield block;
    await context.breathe();
  }
}
