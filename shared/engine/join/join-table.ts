import { Arena, Scope } from "../../kernels/arena.js";
import { kernels, type Pointer } from "../../kernels/heap.js";
import { MAX_BATCH_ROWS, NULL_LENGTH, SPAN_BYTES } from "../../kernels/layout.js";
import { MIB } from "../../model/limits.js";
import { Slots } from "../batch/slots.js";
import { type Selection, type Spans, setSpan, totalLength } from "../batch/vector.js";
import { GroupTable } from "../keys/group-table.js";

/** About the most text that one batch of pairs should stand for, however often a wide row repeats in it. */
export const PAIR_BATCH_BYTES = 4 * MIB;

/** Rows of the two sides that match, in the order of the left rows and then of the right. */
export interface Pairs {
  lefts: Selection;
  rights: Selection;
}

/** The right rows of a join, by key. Row 0 is what an unmatched left row is paired with: NULLs, and no position. */
export class JoinTable {
  rows = 0;
  private readonly scope = new Scope();
  private readonly keys = this.scope.own(new GroupTable());
  private readonly data = this.scope.own(new Arena());
  private readonly chains = this.scope.own(new Slots(8));
  private readonly nexts = this.scope.own(new Slots(4));
  /** The positions, then each column. */
  private readonly parts: Slots[];
  private rowBytes = 0;

  constructor(columns: number) {
    this.parts = Array.from({ length: 1 + columns }, () => this.scope.own(new Slots(SPAN_BYTES)));
    for (const [index, part] of this.parts.entries()) {
      part.grow(1);
      setSpan(part.at(0), 0, part.at(0), index === 0 ? 0 : NULL_LENGTH);
    }
  }

  get bytes(): number {
    return this.keys.bytes + this.data.usedBytes + this.rows * (SPAN_BYTES * this.parts.length + 12);
  }

  get positions(): Spans {
    return this.parts[0].at(0);
  }

  get columns(): Spans[] {
    return this.parts.slice(1).map((part) => part.at(0));
  }

  /** Copies rows in. `parts` are their positions, then their columns. */
  add(keys: Spans, parts: readonly Spans[], rows: number, arena: Arena): void {
    if (rows === 0) return;
    const first = this.rows + 1;
    const ids = this.keys.find(keys, rows, arena);
    this.chains.grow(this.keys.size);
    this.nexts.grow(first + rows);
    kernels.linkMatches(this.chains.at(0), this.nexts.at(0), ids, rows, first);
    for (const [index, spans] of parts.entries()) {
      this.parts[index].grow(first + rows);
      kernels.copySpans(spans, rows, this.data.take(kernels.totalLength(spans, rows)), this.parts[index].at(first));
    }
    this.rows += rows;
    this.rowBytes = Math.max(this.rowBytes, totalLength(parts, rows) / rows + SPAN_BYTES * parts.length);
  }

  /** The pairs for some left rows, of about `leftBytes` each. Each batch of them is valid until the next. */
  *match(keys: Spans, rows: number, isOuter: boolean, arena: Arena, leftBytes = 0): Iterable<Pairs> {
    const most = Math.min(MAX_BATCH_ROWS, Math.ceil(PAIR_BATCH_BYTES / (this.rowBytes + leftBytes)));
    const ids = this.keys.find(keys, rows, arena, false);
    const probe: Pointer = arena.copy(new Uint8Array(8));
    const [lefts, rights] = [arena.take(4 * most), arena.take(4 * most)];
    for (let count = most; count === most; ) {
      count = kernels.findMatches(probe, this.chains.at(0), this.nexts.at(0), ids, rows, isOuter, most, lefts, rights);
      if (count > 0) yield { lefts: { rows: lefts, count }, rights: { rows: rights, count } };
    }
  }

  clear(): void {
    this.keys.clear();
    this.data.reset();
    this.rows = this.rowBytes = this.chains.length = 0;
  }

  dispose(): void {
    this.scope.dispose();
  }
}
