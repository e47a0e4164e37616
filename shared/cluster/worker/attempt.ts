import { randomBytes } from "node:crypto";
import type { Logger } from "pino";
import { ShardrankError, toErrorData } from "../../model/errors.js";
import type { RankSpec } from "../../model/plan.js";
import type { BlockStore } from "../../model/run.js";
import type { TaskResult } from "../../model/task.js";
import type { ThreadPool } from "../../runtime/thread-pool.js";
import { orderFor } from "../../tasks/order.js";
import { withClientCounts } from "../job/feed.js";
import type { WorkerMetrics } from "../metrics.js";
import { workOf } from "../metrics-work.js";
import type { Entry, TaskAssignment } from "../protocol.js";
import type { Drawn } from "../queues.js";
import { repeat } from "../repeat.js";
import { type AttemptBlocks, blocksOf } from "../store/blocks.js";
import type { Begun, Commit, TaskStore } from "../store/task-store.js";
import type { AttemptView, RetryCause, Role } from "../views.js";

/** How soon a running task learns that it was cancelled or beaten. */
const TOUCH_MS = 400;
/** Counts the attempts that ended in a dead worker too, so that a task that kills its workers cannot go round for ever. */
const MAX_TRIES = 16;
const MAX_TRIES_OF_HUNG_TASK = 3;
/** Trying these again would end the same way. */
const FINAL_CODES = new Set(["SHUFFLE_FULL", "DISK_FULL", "OUT_OF_MEMORY"]);
const HUNG = "made no progress for";

/** What a worker lends to each of its attempts. */
export interface Workshop {
  worker: string;
  role: Role;
  store: TaskStore;
  pool: ThreadPool;
  metrics: WorkerMetrics;
  log: Logger;
  roots: string[];
  functions?: string;
  memoryBytes: number;
  taskTimeoutMs: number;
}

function causeOf({ ticket, lastFailure, hasStalled }: Drawn, { isRetry, tries }: Begun): RetryCause | undefined {
  if (!isRetry) return undefined;
  if (tries === 1) return "lost_run";
  if (lastFailure) return lastFailure.includes(HUNG) ? "deadline" : "error";
  return ticket.isSpare && !hasStalled ? "straggler" : "stalled";
}

/** One attempt at a task. It writes under a name of its own, so however many attempts run, only the one that commits counts. */
export class Attempt {
  private readonly name: string;
  private readonly blocks: AttemptBlocks;
  private readonly view: AttemptView;
  private readonly log: Logger;
  private readonly stop = new AbortController();
  private readonly beganAt = performance.now();
  private progressAt = performance.now();

  constructor(
    private readonly shop: Workshop,
    private readonly drawn: Drawn,
    private readonly begun: Begun,
  ) {
    const { job, generation, task } = drawn.ticket;
    const { assignment, outline, startedMs } = begun;
    const stage = "task" in assignment ? assignment.task.stage : outline.plan.stages.length - 1;
    const cause = causeOf(drawn, begun);
    this.name = `${task}-${randomBytes(5).toString("hex")}`;
    this.blocks = shop.store.blocksFor({ job, generation, budgetBytes: outline.budgetBytes });
    this.log = shop.log.child({ job, task, generation, attempt: this.name });
    this.view = {
      task,
      stage,
      role: shop.role,
      worker: shop.worker,
      state: "running",
      startedMs,
      rowsRead: 0,
      bytesRead: 0,
      cause,
    };
    if (cause) shop.metrics.taskRetried(cause);
    if ("task" in assignment) shop.metrics.taskStarted(assignment.task, drawn.waitedMs);
  }

  /** Throws if the queue should try again. */
  async run(): Promise<void> {
    this.log.info({ cause: this.view.cause }, "task started");
    let result: TaskResult | undefined;
    try {
      result = await this.watched();
    } catch (error) {
      return this.fail(error);
    }
    return this.succeed(result);
  }

  abort(reason: Error): void {
    this.stop.abort(reason);
  }

  private async watched(): Promise<TaskResult | undefined> {
    const { assignment, tries } = this.begun;
    if (tries > MAX_TRIES)
      throw new ShardrankError("TASK_FAILED", `it was started ${MAX_TRIES} times and never finished`);
    const watch = new AbortController();
    void this.touch().catch(() => {});
    void repeat(
      TOUCH_MS,
      watch.signal,
      () => this.watch(),
      () => {},
    );
    try {
      if ("task" in assignment) return await this.compute(assignment);
      const { deliver } = await import("./deliver.js");
      await deliver(assignment, { blocks: this.tracked(), roots: this.shop.roots, signal: this.stop.signal });
      return undefined;
    } finally {
      watch.abort();
    }
  }

  private compute({ task, isFold }: TaskAssignment): Promise<TaskResult> {
    const { pool, memoryBytes, functions, roots } = this.shop;
    const { plan, attached } = this.begun.outline;
    const { job, generation } = this.drawn.ticket;
    // A new generation may cut its splits differently, so it must not inherit what threads learnt in the last.
    const order = orderFor(plan, task, { job: `${job}-${generation}`, attempt: this.name, memoryBytes });
    if (isFold) order.stage = { ...order.stage, operator: { ...(order.stage.operator as RankSpec), numbered: false } };
    return pool.run(order, {
      blocks: this.tracked(),
      functions,
      access: { roots, attached },
      signal: this.stop.signal,
      onProgress: ({ rowsRead, bytesRead }) => {
        Object.assign(this.view, { rowsRead, bytesRead });
        this.progressAt = performance.now();
      },
    });
  }

  /** Moving a block counts as progress. */
  private tracked(): BlockStore {
    const note = (): void => {
      this.progressAt = performance.now();
    };
    return {
      get: (name) => this.blocks.get(name).finally(note),
      put: (name, block) => this.blocks.put(name, block).finally(note),
    };
  }

  private async watch(): Promise<void> {
    const { taskTimeoutMs } = this.shop;
    if (!(await this.touch())) this.abort(new ShardrankError("STALE_ATTEMPT", "The task is no longer wanted"));
    if (performance.now() - this.progressAt <= taskTimeoutMs) return;
    const hint = "Look for a user function that never returns, or raise the workers' --task-timeout.";
    this.abort(new ShardrankError("TASK_HUNG", `it ${HUNG} ${taskTimeoutMs / 1000} s`, { hint }));
  }

  private touch(): Promise<boolean> {
    return this.shop.store.touch(this.drawn.ticket, this.begun.slot, this.view);
  }

  private async succeed(result: TaskResult | undefined): Promise<void> {
    const { assignment, outline } = this.begun;
    const named = { id: assignment.id, attempt: this.name };
    if (!result || !("task" in assignment)) {
      await this.commit("committed", { entry: { ...named, type: "delivered" } });
      return;
    }
    const { task, consumes = [], isFold, clientCounts } = assignment;
    const counted = clientCounts ? { ...result, counts: withClientCounts(result.counts, clientCounts) } : result;
    const { spilled, written } = this.blocks;
    const { rowsRead = 0, bytesRead = 0, shuffleBytes = 0 } = workOf(outline.plan, task, counted, spilled) ?? {};
    const kept = new Set(blocksOf(result.runs));
    Object.assign(this.view, { rowsRead: result.counts.rowsRead, bytesRead: result.counts.bytesRead });
    const outcome = await this.commit("committed", {
      entry: { ...named, type: "result", result: { ...result, worker: this.shop.worker } },
      frees: [...blocksOf(consumes), ...written.filter((name) => !kept.has(name))],
      totals: { rowsRead, bytesRead, shuffleBytes },
    });
    if (outcome === "discarded") return;
    if (outcome === "incomplete")
      return this.fail(new ShardrankError("LOST_RUN", "Redis lost blocks as they were written"));
    const isRecomputed = outcome === "recomputed" || isFold === true;
    this.shop.metrics.taskCommitted(outline.plan, task, counted, { isRecomputed, spilled });
  }

  private async fail(thrown: unknown): Promise<void> {
    const error = toErrorData(thrown);
    const { lost } = this.blocks;
    const named = { id: this.view.task, attempt: this.name };
    if (error.code === "STALE_ATTEMPT") return this.discard();
    this.view.error = error.message;
    this.log.warn({ code: error.code, cause: error.message }, "task failed");
    await this.blocks.discard();
    const mostTries = error.code === "TASK_HUNG" ? MAX_TRIES_OF_HUNG_TASK : MAX_TRIES;
    const isSpent = this.drawn.isLastAttempt || this.begun.tries >= mostTries;
    let entry: Entry | undefined;
    if (lost !== undefined && !lost.startsWith(this.name)) entry = { ...named, type: "loss", block: lost };
    else if (error.isInput || FINAL_CODES.has(error.code)) entry = { ...named, type: "failure", error };
    else if (isSpent && error.code !== "DRAINING") {
      const message = `Task ${named.id} failed on every attempt: ${error.message}`;
      entry = { ...named, type: "failure", error: { ...error, message } };
    }
    if (entry) return void (await this.commit("failed", { entry }));
    this.close("failed");
    await this.touch();
    throw thrown;
  }

  private async commit(state: AttemptView["state"], commit: Commit): ReturnType<TaskStore["commit"]> {
    this.close(state);
    const attempt = { slot: this.begun.slot, view: this.view };
    const outcome = await this.shop.store.commit(this.drawn.ticket, { ...commit, attempt });
    if (outcome === "discarded") await this.discard();
    else if (outcome !== "incomplete" && state === "committed")
      this.log.info({ rowsRead: this.view.rowsRead }, "task committed");
    return outcome;
  }

  private async discard(): Promise<void> {
    this.close("discarded");
    this.shop.metrics.attemptDiscarded();
    this.log.info("task discarded");
    await Promise.all([this.blocks.discard(), this.touch()]);
  }

  private close(state: AttemptView["state"]): void {
    this.view.state = state;
    this.view.finishedMs = this.view.startedMs + Math.round(performance.now() - this.beganAt);
  }
}
