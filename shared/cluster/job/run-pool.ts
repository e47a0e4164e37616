import { range, sum } from "../../model/collections.js";
import type { Run } from "../../model/run.js";
import type { TaskResult } from "../../model/task.js";
import type { ChunkEntry, TaskAssignment } from "../protocol.js";

/** A fold is worth its work once the runs have grown by this much since the last. */
const GROWTH = 1.5;
/** Each run costs a reducer a block of memory, however small the others are. */
const MAX_RUNS = 512;

interface Partition {
  runs: Run[];
  bytes: number;
  foldedBytes: number;
  folds: number;
  folding?: TaskAssignment;
}

const rowsOf = (runs: readonly Run[]): number => sum(runs, (run) => run.rows);

/**
 * The runs of a streamed top-k. Every batch leaves up to k rows of each group, so their runs would grow with the input.
 * A fold merges a partition's runs and cuts each group to k again, which keeps them near the size of the result.
 *
 * Folds follow from the order of the log alone. So a coordinator that has read further knows of every fold that another
 * has started, and never gives a reducer runs that a fold will free.
 */
export class RunPool {
  /** The rows that folds have dropped. */
  rowsPruned = 0;
  private readonly partitions: Partition[];

  constructor(
    private readonly pool: NonNullable<ChunkEntry["pool"]>,
    private readonly foldBytes: number,
  ) {
    this.partitions = range(pool.partitions).map(() => ({ runs: [], bytes: 0, foldedBytes: 0, folds: 0 }));
  }

  get runs(): Run[] {
    return this.partitions.flatMap((partition) => partition.runs);
  }

  get folds(): TaskAssignment[] {
    return this.partitions.flatMap((partition) => partition.folding ?? []);
  }

  add(runs: readonly Run[]): void {
    for (const run of runs) {
      const partition = this.partitions[run.partition];
      partition.runs.push(run);
      partition.bytes += run.bytes;
      const dueBytes = Math.max(this.foldBytes / this.partitions.length, GROWTH * partition.foldedBytes);
      const isDue = partition.bytes > dueBytes || partition.runs.length >= MAX_RUNS;
      if (isDue && !partition.folding && partition.runs.length > 1) this.startFold(partition, run.partition);
    }
  }

  /** Returns whether the result is of one of this pool's folds. */
  addFolded(id: string, { runs }: TaskResult): boolean {
    const partition = this.partitions.find(({ folding }) => folding?.id === id);
    if (!partition) return false;
    this.rowsPruned += rowsOf(partition.folding?.consumes ?? []) - rowsOf(runs);
    partition.folding = undefined;
    partition.foldedBytes = sum(runs, (run) => run.bytes);
    this.add(runs);
    return true;
  }

  private startFold(own: Partition, partition: number): void {
    const id = `${this.pool.name}-fold${partition}-${own.folds++}`;
    const runs = own.runs.splice(0);
    const task = { kind: "reduce", id, stage: this.pool.stage, partition, runs, isLastUse: false } as const;
    own.folding = { id, task, consumes: runs, isFold: true };
    own.bytes = 0;
  }
}
