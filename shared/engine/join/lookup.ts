/** The broadcast join. Each thread reads the small side into a table once, and keeps it for its later tasks. */
import type { Arena } from "../../kernels/arena.js";
import { SPAN_BYTES } from "../../kernels/layout.js";
import type { LookupStep } from "../../model/relational.js";
import type { Batch, RowSource } from "../batch/batch.js";
import { toSpans } from "../batch/convert.js";
import { gather, type Selection, type Spans, textVector } from "../batch/vector.js";
import type { TaskContext } from "../operator.js";
import { blockBatches } from "../shuffle/block-batches.js";
import { mergeRuns } from "../shuffle/merge.js";
import type { BatchStep } from "../steps.js";
import { putCached, stageKey, takeCached } from "../thread-cache.js";
import { compileJoinKey } from "./join-key.js";
import { JoinTable } from "./join-table.js";
import { type Pairing, widener } from "./widen.js";

/** Every thread reads the side, so no bad key in it is held against any one task. Such a key matches nothing. */
async function fill(table: JoinTable, { stage, columns, keys }: LookupStep, context: TaskContext): Promise<void> {
  const keyOf = compileJoinKey(keys[1], context);
  const blocks = mergeRuns(context.blocks, context.task.sides?.[stage] ?? []);
  for await (const { batch: all } of blockBatches(blocks, columns.length)) {
    const { identities, matchable } = context.rejects.ignoring(() => keyOf(all));
    const pick = matchable();
    const batch = all.take(pick);
    const { rows, arena } = batch;
    const cells = columns.map(({ type }, index) => toSpans(batch.column(index), type, rows, arena));
    table.add(gather(identities, SPAN_BYTES, pick, arena), [batch.positions(), ...cells], rows, arena);
    await context.breathe();
  }
}

export async function compileLookup(step: LookupStep, context: TaskContext): Promise<BatchStep> {
  const { job, task, scope } = context;
  const cacheKey = `${stageKey(job, task.stage)}lookup${JSON.stringify([step.stage, step.keys[1]])}`;
  const cached = takeCached<JoinTable>(cacheKey);
  const table = cached ?? new JoinTable(step.columns.length);
  let isWhole = cached !== undefined;
  scope.own({ dispose: () => (isWhole ? putCached(cacheKey, table) : table.dispose()) });
  if (!isWhole) await fill(table, step, context);
  isWhole = true;

  const keyOf = compileJoinKey(step.keys[0], context);
  const widen = widener(step.width, context);
  const { columns, positions } = table;
  function* pairings(identities: Spans, { rows, arena }: Batch): Iterable<Pairing> {
    for (const { lefts, rights } of table.match(identities, rows, step.type === "left", arena)) {
      const matched = (spans: Spans, pick: Selection, into: Arena): Spans =>
        gather(spans, SPAN_BYTES, { rows: gather(rights.rows, 4, pick, into), count: pick.count }, into);
      const source: RowSource = {
        column: (index, pick, into) => textVector(matched(columns[index], pick, into)),
        positions: (pick, into) => matched(positions, pick, into),
      };
      yield { lefts, rights: source };
    }
  }
  return (all) => {
    const { batch, identities } = keyOf(all);
    return widen(batch, pairings(identities, batch));
  };
}
