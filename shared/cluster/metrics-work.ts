import { sum } from "../model/collections.js";
import type { Plan } from "../model/plan.js";
import type { Task, TaskCounts, TaskResult } from "../model/task.js";
import { stageOf } from "../tasks/broadcast.js";

/** What one task adds to the row and byte counters. Over a job, these add up to the figures in its report. */
export interface Work extends TaskCounts {
  shuffleRows: number;
  shuffleBytes: number;
  spillRows: number;
  spillBytes: number;
  rowsWritten: number;
  bytesWritten: number;
}

/** A split that is read again, from a corrected start or with a corrected column order, was counted the first time. */
const isSecondReading = (task: Task): boolean =>
  task.kind === "map" && (task.isolated === true || task.id.includes("-settled-"));

/** Undefined for a task that only prepares or repeats the work of others. */
export function workOf(
  plan: Plan,
  task: Task,
  { counts, runs }: TaskResult,
  spilled: { rows: number; bytes: number },
): Work | undefined {
  if (task.kind === "sample" || task.kind === "census" || isSecondReading(task)) return undefined;
  const stage = stageOf(plan, task);
  const isScan = task.kind === "map" && "table" in stage.inputs[task.input].source;
  const isShuffled = task.kind === "map" && stage.partitioning.kind !== "none";
  const isResult = !isShuffled && task.stage === plan.stages.length - 1;
  const rows = sum(runs, (run) => run.rows);
  const bytes = sum(runs, (run) => run.bytes);
  return {
    ...counts,
    rowsRead: isScan ? counts.rowsRead : 0,
    bytesRead: isScan ? counts.bytesRead : 0,
    shuffleRows: isShuffled ? rows : 0,
    shuffleBytes: isShuffled ? bytes : 0,
    spillRows: spilled.rows,
    spillBytes: spilled.bytes,
    rowsWritten: isResult ? rows : 0,
    bytesWritten: isResult ? bytes : 0,
  };
}
