import type { Step } from "../model/plan.js";
import type { Batch } from "./batch/batch.js";
import { compileExpression, compileFilter } from "./expression/compile.js";
import type { TaskContext } from "./operator.js";
import { breadthOf, slicer } from "./slices.js";

/** Turns one batch into any number of batches, each valid until the next is asked for. */
export type BatchStep = (batch: Batch) => Iterable<Batch>;

async function compileStep(step: Step, context: TaskContext): Promise<BatchStep> {
  if (step.kind === "filter") {
    const filter = compileFilter(step.condition, context);
    return (batch) => [filter(batch)];
  }
  if (step.kind === "project") {
    const columns = step.values.map((value) =>
      value.kind === "column" ? value.index : compileExpression(value, context),
    );
    const slicesOf = slicer(breadthOf(step.values), context.scope);
    return (batch) => slicesOf(batch.project(columns));
  }
  if (step.kind === "explode") return (await import("./join/explode.js")).compileExplode(step, context);
  return (await import("./join/lookup.js")).compileLookup(step, context);
}

/** Chains the steps. Empty batches go no further. */
export async function compileSteps(steps: readonly Step[], context: TaskContext): Promise<BatchStep> {
  const compiled: BatchStep[] = [];
  for (const step of steps) compiled.push(await compileStep(step, context));
  function* from(index: number, batch: Batch): Iterable<Batch> {
    if (batch.rows === 0) return;
    if (index === compiled.length) yield batch;
    else for (const next of compiled[index](batch)) yield* from(index + 1, next);
  }
  return (batch) => from(0, batch);
}
