import { describeFault } from "../../shared/formats/scan.js";
import { IS_CHECKED } from "../../shared/model/checked.js";
import { sum } from "../../shared/model/collections.js";
import { GIB } from "../../shared/model/limits.js";
import type { RunOptions } from "../../shared/model/options.js";
import type { Plan } from "../../shared/model/plan.js";
import type { Outcome } from "../../shared/model/runner.js";
import type { Task, TaskCounts, TaskResult } from "../../shared/model/task.js";
import { attemptHere } from "../../shared/runtime/attempt.js";
import { LocalBlocks } from "../../shared/runtime/local-blocks.js";
import { uniqueName } from "../../shared/runtime/owner.js";
import { type Resources, resourcesFor } from "../../shared/runtime/resources.js";
import { storage } from "../../shared/runtime/storage/storage.js";
import type { FinishedStage, JobState } from "../../shared/tasks/job/ledger.js";
import { nextStep, parentsOf } from "../../shared/tasks/job/next-step.js";
import { progressOf } from "../../shared/tasks/job/progress.js";
import { firstSkipped, jobReport } from "../../shared/tasks/job/report.js";
import { orderFor } from "../../shared/tasks/order.js";
import { INLINE_BYTES, pool } from "./pool.js";

const PROGRESS_MS = 100;
/** Every split adds runs that wait in memory, and nothing is retried here, so splits can be very large. */
const MAX_SPLIT_BYTES = 64 * GIB;

export interface LocalOptions extends RunOptions {
  functions?: string;
}

/** Roughly how many bytes a task works through. */
function weightOf(task: Task): number {
  if (task.kind === "map") return task.bytes;
  return task.kind === "sample" ? sum(task.probes, (probe) => probe.weight) : sum(task.runs, (run) => run.bytes);
}

/** One job on this machine's threads. Nothing is retried here: a thread does not fail by accident. */
class LocalJob {
  private readonly id = uniqueName();
  private readonly results = new Map<string, TaskResult>();
  private readonly running = new Map<string, TaskCounts>();
  private readonly stop = new AbortController();
  private readonly state: JobState;
  private pending: Task[] = [];
  private reportedMs = 0;

  constructor(
    private readonly plan: Plan,
    private readonly options: LocalOptions,
    private readonly resources: Resources,
    private readonly blocks: LocalBlocks,
  ) {
    const { threads, taskBytes } = resources;
    this.state = {
      plan,
      results: this.results,
      shape: { mapSlots: threads, reduceSlots: threads, maxSplitBytes: MAX_SPLIT_BYTES, taskBytes },
    };
  }

  async run(): Promise<FinishedStage[]> {
    const { signal } = this.options;
    const abort = (): void => this.stop.abort(signal?.reason);
    signal?.addEventListener("abort", abort);
    try {
      for (;;) {
        signal?.throwIfAborted();
        const step = nextStep(this.state);
        if ("fail" in step) throw await describeFault(step.fail, this.plan.tables, storage);
        this.pending = "run" in step ? step.run : [];
        this.report(true);
        this.dropConsumed("run" in step ? step.stages : step.finish);
        if ("finish" in step) return step.finish;
        await this.runAll(step.run);
      }
    } finally {
      signal?.removeEventListener("abort", abort);
      this.stop.abort();
    }
  }

  /** Works through the tasks in order, and stops early at a bad row, so that the job can judge it. */
  private async runAll(tasks: readonly Task[]): Promise<void> {
    const isInline = sum(tasks, weightOf) < INLINE_BYTES;
    let next = 0;
    const lane = async (): Promise<void> => {
      while (next < tasks.length) {
        const { fault } = await this.attempt(tasks[next++], isInline);
        if (fault) next = tasks.length;
      }
    };
    await Promise.all(Array.from({ length: isInline ? 1 : this.resources.threads }, lane));
  }

  private async attempt(task: Task, isInline: boolean): Promise<TaskResult> {
    const order = orderFor(this.plan, task, { job: this.id, attempt: task.id, memoryBytes: this.resources.taskBytes });
    const onProgress = (counts: TaskCounts): void => {
      this.running.set(task.id, counts);
      this.report();
    };
    // A signal for each task keeps any one from collecting a listener for every thread.
    const ports = {
      blocks: this.blocks,
      functions: this.options.functions,
      signal: AbortSignal.any([this.stop.signal]),
      onProgress,
    };
    const result = await (isInline ? attemptHere(order, ports) : pool.run(order, ports));
    this.results.set(task.id, result);
    this.running.delete(task.id);
    this.report();
    return result;
  }

  private dropConsumed(stages: readonly (FinishedStage | undefined)[]): void {
    const needed = new Set(this.plan.stages.flatMap((stage, index) => (stages[index] ? [] : parentsOf(stage))));
    for (let index = 0; index < this.plan.stages.length - 1; index++) {
      if (stages[index] && !needed.has(index)) this.blocks.drop(`s${index}-`);
    }
  }

  private report(isDue = Date.now() - this.reportedMs >= PROGRESS_MS): void {
    if (!isDue || !this.options.onProgress) return;
    this.reportedMs = Date.now();
    const pending = this.pending.filter((task) => !this.results.has(task.id));
    if (pending.length > 0 || this.pending.length === 0)
      this.options.onProgress(progressOf(this.state, pending, this.running));
  }
}

export async function runLocally(plan: Plan, options: LocalOptions): Promise<Outcome> {
  if (IS_CHECKED) (await import("../../shared/planner/check/check-plan.js")).checkPlan(plan);
  const startedMs = Date.now();
  const resources = resourcesFor(options);
  const blocks = new LocalBlocks(resources.shuffleBytes);
  try {
    const finished = await new LocalJob(plan, options, resources, blocks).run();
    const skipped = firstSkipped(finished);
    const report = jobReport(plan, finished, {
      spillBytes: blocks.spillBytes,
      retries: 0,
      milliseconds: Date.now() - startedMs,
      firstSkipped: skipped && (await describeFault(skipped, plan.tables, storage)).message,
    });
    const last = plan.stages.length - 1;
    return {
      ...finished[last].output,
      columns: plan.stages[last].columns,
      blocks,
      report,
      release: async () => blocks.close(),
    };
  } catch (error) {
    blocks.close();
    throw error;
  }
}
