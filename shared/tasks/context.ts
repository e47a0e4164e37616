import { Rejects } from "../engine/batch/rejects.js";
import type { TaskContext } from "../engine/operator.js";
import { RunOutput } from "../engine/shuffle/run-output.js";
import { Scope } from "../kernels/arena.js";
import { checkpointFor } from "../model/interruption.js";
import { noCounts, type Task } from "../model/task.js";
import type { TaskOrder, TaskPorts } from "./order.js";

/** What one attempt at a task works with. The caller disposes of its scope. */
export function contextFor<T extends Task>(order: TaskOrder & { task: T }, ports: TaskPorts): TaskContext<T> {
  const { job, task, memoryBytes } = order;
  const scope = new Scope();
  const counts = noCounts();

  return {
    job,
    task,
    scope,
    memoryBytes,
    blocks: ports.blocks,
    functions: ports.functions,
    output: scope.own(new RunOutput(ports.blocks, order.attempt, order.keepsKeys)),
    rejects: new Rejects(order.skipBadRows || task.kind === "sample"),
    counts,
    findings: {},
    breathe: checkpointFor(ports.signal, () => ports.onProgress?.(counts)),
  };
}
