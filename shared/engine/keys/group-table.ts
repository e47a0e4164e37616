import type { Arena } from "../../kernels/arena.js";
import { EVERY_ROW, kernels, type Pointer } from "../../kernels/heap.js";
import { SPAN_BYTES } from "../../kernels/layout.js";
import type { Spans } from "../batch/vector.js";

/** Gives each distinct byte string a dense id, from 0. NULL is a key like any other. */
export class GroupTable {
  private readonly table = kernels.createGroupTable();

  get size(): number {
    return kernels.groupCount(this.table);
  }

  get bytes(): number {
    return kernels.groupTableBytes(this.table);
  }

  /** Each key's id, as 32-bit integers. A new key is added, or without `insert` gets -1. */
  find(keys: Spans, rows: number, arena: Arena, insert = true): Pointer {
    const ids = arena.take(4 * rows);
    kernels.findGroups(this.table, keys, EVERY_ROW, rows, insert, arena.take(24 * rows), ids);
    return ids;
  }

  /** The keys of `rows` groups from id `first` on, valid until the table changes. */
  keys(first: number, rows: number, arena: Arena): Spans {
    const spans = arena.take(rows * SPAN_BYTES);
    kernels.readGroupKeys(this.table, first, rows, spans);
    return spans;
  }

  clear(): void {
    kernels.clearGroupTable(this.table);
  }

  dispose(): void {
    kernels.destroyGroupTable(this.table);
  }
}
