/**
 * `<>` can fail for two untyped cells that are spelt apart: `1.5` and `1.50` are equal, and `NA` has no relation to a
 * number or a time. This finds the ids that could be such a pair, and lets the operator itself decide.
 */
import { Arena, Scope } from "../../kernels/arena.js";
import { MAX_BATCH_ROWS, SPAN_BYTES } from "../../kernels/layout.js";
import { range } from "../../model/collections.js";
import type { Expression } from "../../model/expression.js";
import { Batch, type RowSource } from "../batch/batch.js";
import { toSpans } from "../batch/convert.js";
import { concatenate, gather, pointerList, type Spans, stringAt, textVector } from "../batch/vector.js";
import { encodingOf } from "../expression/comparison.js";
import { compileExpression, type ExpressionContext } from "../expression/compile.js";
import { encodeKeys, encodePrefixes } from "../keys/encode.js";
import { GroupTable } from "../keys/group-table.js";
import { groupBy, membersOf } from "./group-by.js";
import { intsAt } from "./kernels.js";

export type IdPairs = [queries: number[], items: number[]];

const QUANTITIES = [encodingOf("decimal"), encodingOf("timestamp")];
const UNEQUAL: Expression = {
  kind: "call",
  name: "<>",
  type: "boolean",
  args: ["query_id", "item_id"].map((name, index) => ({ kind: "column", index, name, type: "untyped" })),
};

/** One side's distinct ids. */
interface Spellings {
  texts: Spans;
  /** The ids that are a number or a time, and for each a number that those of equal value share. */
  quantities: number[];
  values: Int32Array;
  /** The ids that stand for no number and no time alike. */
  missing: number[];
}

function spellingsOf(ids: GroupTable, values: GroupTable, arena: Arena): Spellings {
  const texts = ids.keys(0, ids.size, arena);
  const misfitCounts = new Uint8Array(ids.size);
  for (const encoding of QUANTITIES) {
    const { rows, count } = encodePrefixes(textVector(texts), encoding, ids.size, arena).misfits;
    for (const id of intsAt(rows, count)) misfitCounts[id]++;
  }
  const [missing, quantities] = [0, 1].map((count) => range(ids.size).filter((id) => misfitCounts[id] === count));
  const { length } = quantities;
  const cells = textVector(gather(texts, SPAN_BYTES, { rows: pointerList(quantities, arena), count: length }, arena));
  const keys = QUANTITIES.map((encoding) => encodeKeys(cells, encoding, length, arena));
  const found = values.find(concatenate(keys, length, arena), length, arena);
  return { texts, quantities, values: intsAt(found, length), missing };
}

function candidates(queries: Spellings, items: Spellings, valueCount: number, arena: Arena): IdPairs {
  const pairs: IdPairs = [[], []];
  const pairUp = (query: number, others: Iterable<number>): void => {
    for (const item of others) {
      pairs[0].push(query);
      pairs[1].push(item);
    }
  };
  const quantities = { rows: pointerList(items.quantities, arena), count: items.quantities.length };
  const byValue = groupBy(quantities, items.values, valueCount, arena);
  for (const [place, query] of queries.quantities.entries()) {
    const { rows, count } = membersOf(byValue, queries.values[place]);
    pairUp(query, intsAt(rows, count));
    pairUp(query, items.missing);
  }
  for (const query of queries.missing) pairUp(query, [...items.quantities, ...items.missing]);
  return pairs;
}

/** Pairs of ids for which `<>` is not true, among them all those that are spelt apart. */
export function pairsSpeltApart(queryIds: GroupTable, itemIds: GroupTable, context: ExpressionContext): IdPairs {
  const scope = new Scope();
  try {
    const [arena, scratch] = [scope.own(new Arena()), scope.own(new Arena())];
    const values = scope.own(new GroupTable());
    const sides = [queryIds, itemIds].map((ids) => spellingsOf(ids, values, arena));
    const pairs = candidates(sides[0], sides[1], values.size, arena);
    const areUnequal = compileExpression(UNEQUAL, context);
    const failing: number[] = [];
    for (let first = 0; first < pairs[0].length; first += MAX_BATCH_ROWS) {
      scratch.reset();
      const count = Math.min(MAX_BATCH_ROWS, pairs[0].length - first);
      const cells = pairs.map((ids, side) => {
        const rows = pointerList(ids.slice(first, first + count), scratch);
        return gather(sides[side].texts, SPAN_BYTES, { rows, count }, scratch);
      });
      const source: RowSource = {
        column: (side, pick, into) => textVector(gather(cells[side], SPAN_BYTES, pick, into)),
        positions: () => 0,
      };
      const truths = toSpans(areUnequal(Batch.of(source, count, scratch)), "boolean", count, scratch);
      for (let row = 0; row < count; row++) if (stringAt(truths, row) !== "true") failing.push(first + row);
    }
    return [failing.map((pair) => pairs[0][pair]), failing.map((pair) => pairs[1][pair])];
  } finally {
    scope.dispose();
  }
}
