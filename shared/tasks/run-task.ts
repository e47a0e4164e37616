import { RowError } from "../engine/batch/rejects.js";
import { dropCachedExcept, stageKey } from "../engine/thread-cache.js";
import { guards } from "../kernels/heap.js";
import type { TaskResult } from "../model/task.js";
import { contextFor } from "./context.js";
import { runMap } from "./map.js";
import { loadOperator } from "./operators.js";
import type { TaskOrder, TaskPorts } from "./order.js";

/** Runs one attempt at a task. Both runners end up here, on a pool's thread or, for a small job, on the caller's. */
export async function runTask(order: TaskOrder, ports: TaskPorts): Promise<TaskResult> {
  const { task, stage } = order;
  const startedMs = Date.now();
  dropCachedExcept(stageKey(order.job, task.stage));
  const context = contextFor(order, ports);
  const { scope, output, rejects, counts } = context;
  try {
    if (task.kind === "map") await runMap(stage, { ...context, task }, ports.files);
    else if (task.kind === "sample")
      await (await import("./sample.js")).runSample(stage, { ...context, task }, ports.files);
    else if (task.isMerge) await (await import("./merge.js")).runMerge(stage, { ...context, task });
    else await (await loadOperator(stage.operator)).final?.(stage.operator, { ...context, task });
  } catch (error) {
    if (!(error instanceof RowError)) throw error;
    context.findings.fault = error.fault;
  } finally {
    scope.dispose();
  }
  guards?.verifyAll();
  await output.settle();
  counts.rowsSkipped += rejects.skipped;
  return {
    ...context.findings,
    runs: output.runs,
    counts,
    skipped: rejects.first ?? rejects.firstPassed,
    startedMs,
    finishedMs: Date.now(),
  };
}
