import { SPAN_BYTES } from "../../kernels/layout.js";
import { Batch, type RowSource } from "../batch/batch.js";
import { concatenate, gather, type Selection, type Spans, textVector } from "../batch/vector.js";

/** Rows that are to be appended to others. */
export interface Appendix {
  columns: readonly Spans[];
  positions: Spans;
  /** Which of them goes with each row. */
  pick: Selection;
}

/** A batch of `width` columns with more after them. Each position too is followed by the appended row's. */
export function widen(left: Batch, width: number, right: Appendix): Batch {
  const appended = (spans: Spans, pick: Selection, arena: Batch["arena"]): Spans =>
    gather(spans, SPAN_BYTES, { rows: gather(right.pick.rows, 4, pick, arena), count: pick.count }, arena);
  const source: RowSource = {
    column: (index, pick, arena) =>
      index < width
        ? left.take(pick, arena).column(index)
        : textVector(appended(right.columns[index - width], pick, arena)),
    positions: (pick, arena) =>
      concatenate([left.take(pick, arena).positions(), appended(right.positions, pick, arena)], pick.count, arena),
  };
  return Batch.of(source, left.rows, left.arena);
}
