import { int32s, kernels, type Pointer } from "../../kernels/heap.js";
import { KeyFlag, KeyKind, SPAN_BYTES } from "../../kernels/layout.js";
import { type SortKey, showExpression } from "../../model/expression.js";
import { likeliestKind } from "../../model/order-kind.js";
import type { OrderKind, Tally } from "../../model/task.js";
import type { Batch } from "../batch/batch.js";
import { toSpans } from "../batch/convert.js";
import { badCell, SKIP_HINT } from "../batch/rejects.js";
import { gather, rowAt, type Spans, stringAt } from "../batch/vector.js";
import { compileExpression, type Evaluator } from "../expression/compile.js";
import type { TaskContext } from "../operator.js";
import { type Encoding, encodeKeys, encodePrefixes, kindOf, type Prefixes } from "./encode.js";

const KINDS: Record<OrderKind, KeyKind> = { number: KeyKind.Number, time: KeyKind.Time, text: KeyKind.Text };

function countKinds(cells: Spans, rows: number, batch: Batch, counts: Tally["counts"]): Tally["counts"] {
  const found = batch.arena.take(12);
  kernels.countKinds(cells, rows, found);
  counts.number += int32s[found >> 2];
  counts.time += int32s[(found >> 2) + 1];
  counts.text += int32s[(found >> 2) + 2];
  return counts;
}

/**
 * One column of an order.
 *
 * An untyped column orders as most of its cells suggest, which no single task can know. So a task goes by its first
 * batch, sets aside the cells that do not fit, and reports a tally. From all tallies the job settles the order, and
 * runs the stage again if any task used another.
 */
export class OrderKey {
  private readonly name: string;
  private readonly evaluate: Evaluator;
  private readonly encoding: Encoding;
  private readonly tally: Tally | undefined;

  /** `slot` names the column among the stage's untyped orders. `kind` is the order to use, if that is already chosen. */
  constructor(
    { expression, descending, nullsFirst, quantity }: SortKey,
    slot: string,
    private readonly context: TaskContext,
    kind = context.task.kinds?.[slot],
  ) {
    const { type } = expression;
    this.name = showExpression(expression);
    this.evaluate = compileExpression(expression, context);
    const flags = (descending ? KeyFlag.Descending : 0) | (nullsFirst ? KeyFlag.NullsFirst : 0);
    this.encoding = { type, kind: kind ? KINDS[kind] : kindOf(type), flags };
    if (type === "untyped" || (quantity && type === "string")) {
      this.tally = { used: kind, counts: { number: 0, time: 0, text: 0 }, allowsText: !quantity };
      context.findings.tallies = { ...context.findings.tallies, [slot]: this.tally };
    }
  }

  get kindInUse(): OrderKind | undefined {
    return this.tally?.used;
  }

  /** Checks every row, once, and returns its prefix. A row that cannot be ordered is rejected or added to `strays`. */
  judge(batch: Batch, strays: Set<number>): Pointer {
    const { rows, arena } = batch;
    const { tally, encoding } = this;
    const vector = this.evaluate(batch);
    const cells = (): Spans => toSpans(vector, encoding.type, rows, arena);
    if (tally && !tally.used) {
      tally.used = likeliestKind(countKinds(cells(), rows, batch, { number: 0, time: 0, text: 0 }), tally.allowsText);
      encoding.kind = KINDS[tally.used];
    }
    const prefixes = encodePrefixes(vector, encoding, rows, arena);
    if (tally?.used === "text") countKinds(cells(), rows, batch, tally.counts);
    else if (tally?.used) tally.counts[tally.used] += prefixes.fitting;
    if (prefixes.misfits.count > 0) this.setAside(batch, cells(), prefixes, strays);
    return prefixes.words;
  }

  /** For rows that were judged. */
  keys(batch: Batch): Spans {
    return encodeKeys(this.evaluate(batch), this.encoding, batch.rows, batch.arena);
  }

  private setAside(batch: Batch, cells: Spans, { misfits }: Prefixes, strays: Set<number>): void {
    const { tally, name } = this;
    const { rejects } = this.context;
    const wanted = this.encoding.kind === KeyKind.Time ? "time" : "number";
    const asText = `To order it as text, pass --types '${name}=string'${tally?.allowsText ? "" : " and use --order"}.`;
    if (tally) countKinds(gather(cells, SPAN_BYTES, misfits, batch.arena), misfits.count, batch, tally.counts);
    for (let item = 0; item < misfits.count; item++) {
      const row = rowAt(misfits, item);
      if (!tally) {
        rejects.add(batch, row, badCell(name, stringAt(cells, row) ?? "", wanted));
      } else {
        strays.add(row);
        tally.stray ??= rejects.faultAt(
          batch,
          row,
          badCell(name, stringAt(cells, row) ?? "", wanted, `${SKIP_HINT} ${asText}`),
        );
      }
    }
  }
}
