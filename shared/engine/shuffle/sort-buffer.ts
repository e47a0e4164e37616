import { Arena, Region } from "../../kernels/arena.js";
import { int32s, kernels, type Pointer } from "../../kernels/heap.js";
import { MIB } from "../../model/limits.js";
import type { MapTask } from "../../model/task.js";
import { type Spans, totalLength } from "../batch/vector.js";
import type { TaskContext } from "../operator.js";
import type { HotKeys } from "./hot-keys.js";
import type { Ranker } from "./ranker.js";

const ENTRY_BYTES = 16;
/** Past this, a sort misses the cache more than a longer merge would cost. */
const MAX_USEFUL_BYTES = 48 * MIB;

/** Rows for the shuffle. A row's key is its group, its order and its position, joined. */
export interface KeyedRows {
  rows: number;
  groups: Spans;
  orders: Spans;
  positions: Spans;
  lines: Spans;
  /** Each row's group id and prefix, if `sweep` may drop it later. */
  watched?: { ids: Pointer; prefixes: Pointer };
}

/** Collects a mapper's rows, and writes them as one sorted run for each partition. */
export class SortBuffer {
  count = 0;
  bytes = 0;
  readonly capacityBytes: number;
  private readonly records = new Region();
  private readonly entries = new Region();
  private readonly arena = new Arena();

  constructor(
    private readonly context: TaskContext<MapTask>,
    private readonly hotKeys?: HotKeys,
  ) {
    this.capacityBytes = Math.min(context.memoryBytes / 3, MAX_USEFUL_BYTES);
    this.records.reserve(this.capacityBytes + 4 * MIB);
  }

  get isFull(): boolean {
    return this.bytes >= this.capacityBytes;
  }

  append({ rows, groups, orders, positions, lines, watched }: KeyedRows): void {
    const added = totalLength([groups, orders, positions, lines], rows) + rows * kernels.recordOverhead();
    const end = this.records.reserve(this.bytes + added, this.bytes) + this.bytes;
    kernels.appendRecords(end, groups, orders, positions, lines, watched?.ids ?? 0, watched?.prefixes ?? 0, rows);
    this.bytes += added;
    this.count += rows;
  }

  /** Drops the rows that `cut` marked, and those that now trail their group's cut-off. */
  sweep(cutoffs: Pointer): void {
    const { start } = this.records;
    this.arena.reset();
    const count = this.arena.take(4);
    this.bytes = kernels.sweepRecords(start, start + this.bytes, cutoffs, count) - start;
    this.count = int32s[count >> 2];
  }

  /** Sorts, and marks the rows past the ranker's limit. Tells `cutoffs`, if given, each full group's last key. */
  cut(ranker: Ranker | undefined, cutoffs: Pointer = 0): void {
    const entries = this.entries.reserve(2 * ENTRY_BYTES * this.count);
    kernels.sortRecords(this.records.start, this.count, entries);
    if (ranker) kernels.cutRecords(entries, this.count, ranker.pointer, cutoffs);
  }

  /** Writes the rows within the ranker's limit, if there is one, and empties the buffer. */
  async flush(ranker?: Ranker, cutoffs?: Pointer): Promise<void> {
    if (this.count === 0) return;
    const { output } = this.context;
    this.arena.reset();
    this.cut(ranker, cutoffs);
    this.hotKeys?.countShuffled((group) =>
      kernels.countGroup(this.entries.start, this.count, this.arena.copy(group), group.length),
    );
    const { entries, ends } = this.partition();
    let next = 0;
    for (const [partition, end] of ends.entries()) {
      while (next < end) {
        next = kernels.emitRecords(output.builder.pointer, entries, next, end);
        await output.addBlock(output.builder.close());
      }
      await output.endRun(partition);
    }
    this.count = this.bytes = 0;
  }

  dispose(): void {
    this.records.dispose();
    this.entries.dispose();
    this.arena.dispose();
  }

  /** The sorted entries with each partition's together, and where each partition ends. */
  private partition(): { entries: Pointer; ends: number[] } {
    const { partitions, boundaries } = this.context.task;
    const { count, arena } = this;
    const sorted = this.entries.start;
    if (boundaries || partitions === 1) {
      const keys = (boundaries ?? []).map(({ key }) => Buffer.from(key, "hex"));
      const ends = keys.map((key) => kernels.countBefore(sorted, count, arena.copy(key), key.length));
      return { entries: sorted, ends: [...ends, count] };
    }
    const entries = sorted + ENTRY_BYTES * count;
    const ends = arena.take(4 * (partitions + 1));
    kernels.dealByHash(sorted, count, partitions, entries, ends);
    return { entries, ends: [...int32s.subarray(ends >> 2, (ends >> 2) + partitions)] };
  }
}
