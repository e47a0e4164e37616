import { Rejects, RowError } from "../engine/batch/rejects.js";
import type { TaskContext } from "../engine/operator.js";
import { RunOutput } from "../engine/shuffle/run-output.js";
import { dropCachedExcept, stageKey } from "../engine/thread-cache.js";
import { Scope } from "../kernels/arena.js";
import { noCounts, type TaskResult } from "../model/task.js";
import { runMap } from "./map.js";
import { loadOperator } from "./operators.js";
import type { TaskOrder, TaskPorts } from "./order.js";

const BREATH_MS = 40;

/** Runs one attempt at a task. Both runners end up here, on a pool's thread or, for a small job, on the caller's. */
export async function runTask(order: TaskOrder, ports: TaskPorts): Promise<TaskResult> {
  const { task, stage } = order;
  const startedMs = Date.now();
  const scope = new Scope();
  const counts = noCounts();
  let lastBreathMs = startedMs;
  dropCachedExcept(stageKey(order.job, task.stage));
  const output = scope.own(new RunOutput(ports.blocks, order.attempt, order.keepsKeys));
  const rejects = new Rejects(order.skipBadRows || task.kind === "sample");
  const context: TaskContext = {
    job: order.job,
    task,
    scope,
    memoryBytes: order.memoryBytes,
    blocks: ports.blocks,
    functions: ports.functions,
    output,
    rejects,
    counts,
    findings: {},
    breathe() {
      if (Date.now() - lastBreathMs < BREATH_MS) return undefined;
      lastBreathMs = Date.now();
      ports.onProgress?.(counts);
      return new Promise(setImmediate).then(() => ports.signal?.throwIfAborted());
    },
  };

  try {
    if (task.kind === "map") await runMap(stage, { ...context, task }, ports.files);
    else if (task.kind === "sample")
      await (await import("./sample.js")).runSample(stage, { ...context, task }, ports.files);
    else await (await loadOperator(stage.operator)).final?.(stage.operator, { ...context, task });
  } catch (error) {
    if (!(error instanceof RowError)) throw error;
    context.findings.fault = error.fault;
  } finally {
    scope.dispose();
  }
  await output.settle();
  counts.rowsSkipped += rejects.skipped;
  return { ...context.findings, runs: output.runs, counts, skipped: rejects.first, startedMs, finishedMs: Date.now() };
}
