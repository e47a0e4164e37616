/**
 * Exact aggregates, by hash.
 *
 * Take `--by page --per user --score 'count(*)'`. A mapper counts each (page, user) in a table for as long as rows share
 * them, and deals the counts out to a thousand buckets. A reducer merges one bucket at a time, so its table stays in the
 * cache however many groups there are. Each finished bucket is a lazy batch, which goes straight into the top-k that
 * follows: a losing group never gets a key or a line.
 */

import { Arena } from "../../kernels/arena.js";
import { SPAN_BYTES } from "../../kernels/layout.js";
import { sum } from "../../model/collections.js";
import type { Expression } from "../../model/expression.js";
import type { AggregateCall, AggregateSpec, Handover } from "../../model/relational.js";
import type { ReduceTask } from "../../model/task.js";
import type { DataType } from "../../model/types.js";
import { Batch, type RowSource } from "../batch/batch.js";
import { gather, gatherVector, repeatText, type Spans, type Vector } from "../batch/vector.js";
import { GroupKey } from "../keys/group-key.js";
import { splitIdentities, valuesOf } from "../keys/key-values.js";
import type { Operator, PartialOperator, TaskContext } from "../operator.js";
import { compilePayload } from "../payload.js";
import { startTopK } from "../rank/rank.js";
import { asMapper, PositionSorter } from "../shuffle/position-sorter.js";
import { breadthOf, inSlices } from "../slices.js";
import { compileSteps, feed } from "../steps.js";
import type { Accumulator, GroupRange } from "./accumulator.js";
import { BucketMerger } from "./bucket-merger.js";
import { CompoundTable } from "./compound-table.js";
import { reduceDistinct } from "./distinct.js";
import { GroupStates } from "./group-states.js";
import { lanesOf } from "./lanes.js";
import { PartialAggregate, regroupStates } from "./partial.js";

/** A row that is picked gets a key, a position and a line, each through several vectors. */
const PICK_BREADTH = 20;

const referencesTo = (columns: readonly { type: DataType }[]): Expression[] =>
  columns.map(({ type }, index) => ({ kind: "column", index, name: `_c${index}`, type }));

const argumentsOf = (call: AggregateCall): Expression[] =>
  call.name === "pick" ? [call.value, ...(call.key ? [call.key.expression] : [])] : call.args;

/** Makes batches of finished groups: their values, then their aggregates, at the position of their key. */
function groupBatches({ group }: AggregateSpec, accumulators: readonly Accumulator[], context: TaskContext) {
  const key = new GroupKey(referencesTo(group), context);
  return (identities: Spans, range: GroupRange): Batch => {
    const parts = splitIdentities(identities, group.length, range.rows, range.arena);
    const results: Vector[] = [];
    const source: RowSource = {
      column(index, pick, arena) {
        if (index < group.length) {
          return valuesOf(gather(parts[index], SPAN_BYTES, pick, arena), group[index].type, pick.count, arena);
        }
        results[index] ??= accumulators[index - group.length].results(range);
        return gatherVector(results[index], pick, arena);
      },
      positions: (pick, arena) => key.keys(new Batch(source, pick, arena)),
    };
    return Batch.of(source, range.rows, range.arena);
  };
}

async function handOver(
  { topK, isUnsorted }: Handover,
  columns: readonly { type: DataType }[],
  context: TaskContext<ReduceTask>,
): Promise<PartialOperator> {
  if (!topK) {
    const sorter = new PositionSorter(context, isUnsorted);
    const payload = compilePayload(referencesTo(columns), context);
    return {
      consume: (batch) => sorter.add(batch.positions(), payload(batch), batch.rows),
      finish: () => sorter.finish(),
    };
  }
  const steps = await compileSteps(topK.steps, context);
  const best = startTopK(topK.rank, { ...asMapper(context), findings: {} });
  return {
    consume: (groups) => feed(steps(groups), best.consume, context),
    finish: () => best.finish(),
  };
}

export const aggregate: Operator<AggregateSpec> = {
  partial(spec, context) {
    if (spec.half === "second") return regroupStates(spec, context);
    const ownBreadth = sum(spec.calls, ({ name }) => (name === "pick" ? PICK_BREADTH : 1));
    const values = [...spec.group, ...spec.calls.flatMap(argumentsOf)];
    return inSlices(new PartialAggregate(spec, context), values, context, ownBreadth + breadthOf(values));
  },

  async final(spec, whole) {
    if (spec.half === "first") return reduceDistinct(spec, whole);
    const { task, scope, memoryBytes } = whole;
    const context = { ...whole, memoryBytes: memoryBytes / 4 };
    const { stateCalls, places } = lanesOf(spec.calls);
    const states = new GroupStates(new CompoundTable(), stateCalls, context);
    const accumulators = places.map((place) => states.accumulators[place]);
    const batchOf = groupBatches(spec, accumulators, context);
    const next = await handOver(spec, [...spec.group, ...spec.calls], { ...whole, memoryBytes: memoryBytes / 2 });
    const merger = new BucketMerger(states, (identities, range) => next.consume(batchOf(identities, range)), context);
    // The one group of a global aggregate falls to the first reducer, and is there even if no row is.
    if (spec.group.length === 0 && task.partition === 0) {
      const arena = scope.own(new Arena());
      states.find(repeatText("", 1, arena), 1, arena);
    }
    await merger.addRuns(task.runs);
    await merger.finish();
    await next.finish();
  },
};
