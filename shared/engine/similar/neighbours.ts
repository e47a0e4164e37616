import { Arena } from "../../kernels/arena.js";
import type { Pointer } from "../../kernels/heap.js";
import { KeyFlag, KeyKind } from "../../kernels/layout.js";
import { Part } from "../../kernels/similar/layout.js";
import { MIB } from "../../model/limits.js";
import type { SearchSpec } from "../../model/similar.js";
import { toSpans } from "../batch/convert.js";
import { concatenate, type FloatVector, repeatText, rowAt, type Selection } from "../batch/vector.js";
import { encodeKeys } from "../keys/encode.js";
import type { SortBuffer } from "../shuffle/sort-buffer.js";
import type { ItemTile } from "./item-tile.js";
import { simd } from "./kernels.js";
import type { RowSet } from "./row-set.js";

const MAX_ROWS = 8192;

/** Turns the neighbours of finished queries into rows for the shuffle, keyed by query position, score and item position. */
export class NeighbourWriter {
  private readonly arena = new Arena();
  private readonly scratch = new Arena();
  private readonly capacity: number;
  private readonly pairs: { query: Pointer; item: Pointer };
  private readonly scores: FloatVector;
  private count = 0;

  constructor(
    private readonly spec: SearchSpec,
    private readonly queries: RowSet,
    private readonly items: ItemTile,
    private readonly buffer: SortBuffer,
  ) {
    const { arena } = this;
    const pairBytes = queries.storedBytes / queries.count + items.rows.storedBytes / items.rows.count;
    this.capacity = Math.min(MAX_ROWS, Math.ceil((4 * MIB) / pairBytes));
    this.pairs = { query: arena.take(4 * MAX_ROWS), item: arena.take(4 * MAX_ROWS) };
    this.scores = { form: "float", values: arena.take(8 * MAX_ROWS), nulls: arena.take(MAX_ROWS) };
  }

  async add(finished: Selection): Promise<void> {
    const { pairs, scores, capacity } = this;
    for (let place = 0, listed = 0; place < finished.count; ) {
      const { count } = this;
      const added = simd.listNeighbours(
        this.items.search,
        rowAt(finished, place),
        listed,
        capacity - count,
        pairs.query + 4 * count,
        pairs.item + 4 * count,
        scores.values + 8 * count,
        scores.nulls + count,
      );
      this.count += added;
      if (this.count === capacity) {
        listed += added;
        await this.flush();
      } else {
        listed = 0;
        place++;
      }
    }
  }

  async flush(): Promise<void> {
    const { spec, scratch, scores, count: rows } = this;
    if (rows === 0) return;
    scratch.reset();
    const partOf = (side: "query" | "item", part: Part): Pointer =>
      (side === "query" ? this.queries : this.items.rows).parts(part, { rows: this.pairs[side], count: rows }, scratch);
    const commas = repeatText(",", rows, scratch);
    const cells = spec.cells.flatMap(([side, part]) => [commas, partOf(side, part === "ids" ? Part.Id : Part.Values)]);
    const flags = spec.highestFirst ? KeyFlag.Descending : 0;
    this.buffer.append({
      rows,
      groups: partOf("query", Part.Position),
      orders: encodeKeys(scores, { type: "double", kind: KeyKind.Number, flags }, rows, scratch),
      positions: partOf("item", Part.Position),
      lines: concatenate([toSpans(scores, "double", rows, scratch), ...cells], rows, scratch),
    });
    this.count = 0;
    if (this.buffer.isFull) await this.buffer.flush();
  }

  dispose(): void {
    this.arena.dispose();
    this.scratch.dispose();
  }
}
