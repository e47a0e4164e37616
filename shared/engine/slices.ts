/**
 * Each computed value leaves its work in the batch's arena, so a pivot with 400 sums would hold gigabytes for one batch
 * of a narrow table. Broad work therefore takes a batch in slices, in an arena that is emptied after each.
 */
import { Arena, type Scope } from "../kernels/arena.js";
import { EVERY_ROW } from "../kernels/heap.js";
import { MAX_BATCH_ROWS } from "../kernels/layout.js";
import { sum } from "../model/collections.js";
import { type Expression, subexpressions } from "../model/expression.js";
import type { Batch } from "./batch/batch.js";
import type { PartialOperator } from "./operator.js";

/** Up to this breadth, a batch stays whole. A unit takes a few dozen bytes for each row. */
const WHOLE_BATCH_BREADTH = 32;
/** An expression with more calls is computed in slices of its own. */
const MAX_CALLS_AT_ONCE = 16;

/** About how many vectors these values compute. A bare column is no larger than its part of the input. */
export function breadthOf(values: readonly Expression[]): number {
  return sum(values, (value) => {
    if (value.kind === "column") return 0;
    return 1 + Math.min(subexpressions(value).filter((part) => part.kind === "call").length, MAX_CALLS_AT_ONCE);
  });
}

/** Each slice is valid until the next is asked for. */
export function slicer(breadth: number, scope: Scope): (batch: Batch) => Iterable<Batch> {
  if (breadth <= WHOLE_BATCH_BREADTH) return (batch) => [batch];
  const size = Math.ceil((WHOLE_BATCH_BREADTH * MAX_BATCH_ROWS) / breadth);
  const arena = scope.own(new Arena());
  return function* (batch) {
    for (let first = 0; first < batch.rows; first += size) {
      arena.reset();
      yield batch.take({ rows: EVERY_ROW + 4 * first, count: Math.min(size, batch.rows - first) }, arena);
    }
  };
}

export function inSlices(operator: PartialOperator, breadth: number, scope: Scope): PartialOperator {
  if (breadth <= WHOLE_BATCH_BREADTH) return operator;
  const slicesOf = slicer(breadth, scope);
  return {
    async consume(batch) {
      for (const slice of slicesOf(batch)) await operator.consume(slice);
    },
    endPiece: operator.endPiece?.bind(operator),
    finish: () => operator.finish(),
  };
}
