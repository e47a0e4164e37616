import type { Logger } from "pino";
import { type Decision, decide, type Work } from "../../shared/cluster/job/decide.js";
import { History } from "../../shared/cluster/job/history.js";
import type { CoordinatorMetrics } from "../../shared/cluster/metrics.js";
import { type JobSpec, PROTOCOL } from "../../shared/cluster/protocol.js";
import type { TaskQueues } from "../../shared/cluster/queues.js";
import type { Ending, JobStore, Retention, Snapshot } from "../../shared/cluster/store/job-store.js";
import { isRedisTrouble } from "../../shared/cluster/store/keyspace.js";
import type { AttemptView, Role, WorkerView } from "../../shared/cluster/views.js";
import { ShardrankError, toErrorData } from "../../shared/model/errors.js";
import type { Progress, StageReport } from "../../shared/model/report.js";
import { noCounts, type TaskCounts } from "../../shared/model/task.js";
import type { FinishedStage } from "../../shared/tasks/job/ledger.js";
import { parentsOf } from "../../shared/tasks/job/next-step.js";
import { progressOf } from "../../shared/tasks/job/progress.js";
import { stageReport } from "../../shared/tasks/job/report.js";
import { Dispatcher, stragglers } from "./dispatcher.js";
import { faultEnding, successEnding } from "./endings.js";

/** A job that waits for streamed rows fails once its client has been silent for this long. */
const CLIENT_SILENCE_MS = 30_000;

export interface Surroundings {
  store: JobStore;
  queues: TaskQueues;
  metrics: CoordinatorMetrics;
  log: Logger;
  roots: string[];
  retention: Retention;
  /** The threads that serve each queue, as last counted. */
  slots: Record<Role, number>;
}

/**
 * Takes one job to its end. Every coordinator drives every job, with no lease to wait out when one dies: each pass
 * reads the log, decides from that alone, and makes changes that are safe to repeat.
 */
export class JobDriver {
  /** As of the last pass. Absent while the job's files are being written. */
  work: Work | undefined;
  history: History;
  hasPassed = false;
  isOver = false;
  /** When the log last grew, by this process's clock. */
  activeAt = performance.now();
  private dispatcher: Dispatcher;
  private stages: Work["stages"] = [];
  /** For each finished stage, whether its output is still held. */
  private readonly released = new Map<number, boolean>();
  private client = { contactMs: 0, heardAt: performance.now() };
  private current: Promise<void> = Promise.resolve();
  private next: Promise<void> | undefined;
  private isCheckDue = true;
  private lastPassMs = 0;
  private readonly watchers = new Set<() => void>();
  private readonly log: Logger;

  constructor(
    readonly id: string,
    readonly spec: JobSpec,
    private readonly around: Surroundings,
  ) {
    this.log = around.log.child({ job: id });
    this.history = new History(0, spec.budgetBytes);
    this.dispatcher = new Dispatcher(around, id, 0);
  }

  /** Resolves after a pass that began after the call. All calls during one pass share the next. */
  advance(): Promise<void> {
    const start = (): Promise<void> => {
      this.current = this.next as Promise<void>;
      this.next = undefined;
      return this.pass().finally(() => this.notify());
    };
    this.next ??= this.current.then(start, start);
    return this.next;
  }

  /** Does what no event prompts: deadlines, stragglers, and making good whatever Redis forgot. */
  async check(): Promise<void> {
    this.isCheckDue = true;
    await this.advance();
  }

  /** Waits until the condition holds after a pass, or the job is over, or the time is up. */
  async until(isMet: () => boolean, milliseconds: number): Promise<void> {
    if (this.isOver || isMet()) return;
    await new Promise<void>((resolve) => {
      const leave = (): void => {
        clearTimeout(timer);
        this.watchers.delete(watcher);
        resolve();
      };
      const watcher = (): void => void ((this.isOver || isMet()) && leave());
      const timer = setTimeout(leave, milliseconds);
      this.watchers.add(watcher);
    });
  }

  progress(attempts: readonly AttemptView[]): Progress {
    const { work, history, spec } = this;
    const running = new Map<string, TaskCounts>();
    for (const { task, state, rowsRead, bytesRead } of attempts) {
      if (state === "running") running.set(task, { ...noCounts(), rowsRead, bytesRead });
    }
    for (const [task, { latest }] of history.feeds) if (latest) running.set(task, latest.counts);
    const pending = work?.tasks ?? [];
    const state = work?.state ?? { plan: spec.plan, shape: spec.shape, results: history.results };
    const underWay = pending.flatMap(({ id }) =>
      running.has(id) ? [[id, running.get(id) as TaskCounts] as const] : [],
    );
    const progress = progressOf(state, pending, new Map(underWay));
    return work ? progress : { ...progress, phase: "writing the output" };
  }

  waitingFor(workers: readonly WorkerView[]): string | undefined {
    for (const role of this.dispatcher.roles) {
      const own = workers.filter((worker) => worker.role === role);
      if (own.length === 0) return `a ${role}`;
      if (!own.some(({ protocol }) => protocol === PROTOCOL)) return `a ${role} of the coordinator's version`;
    }
    const isClientLate = this.work?.input && performance.now() - this.client.heardAt > CLIENT_SILENCE_MS / 5;
    return isClientLate ? "its client" : undefined;
  }

  stageReports(): StageReport[] {
    return this.stages.flatMap((stage, index) => (stage ? [stageReport(this.spec.plan.stages[index], stage)] : []));
  }

  /** Without a generation, it ends the job whatever has happened since the last pass. */
  async end(ending: Ending, generation?: number): Promise<void> {
    const { store, metrics, retention } = this.around;
    const { state, error, report } = ending;
    const partial = report ? {} : { progress: { ...this.progress([]), phase: state }, stages: this.stageReports() };
    const milliseconds = await store.end(this.id, generation, { ...partial, ...ending }, retention);
    if (milliseconds === undefined) return;
    this.isOver = true;
    this.notify();
    for (const stage of report?.stages ?? []) metrics.stageFinished(stage);
    metrics.jobEnded(state, milliseconds);
    this.log.info({ state, milliseconds, code: error?.code, cause: error?.message }, "job ended");
    if (!report) await this.dispatcher.withdraw();
  }

  fail(error: Error): Promise<void> {
    return this.end({ state: "failed", error: toErrorData(error) });
  }

  private notify(): void {
    for (const watcher of [...this.watchers]) watcher();
  }

  private async pass(): Promise<void> {
    if (this.isOver) return;
    const isCheck = this.isCheckDue;
    this.isCheckDue = false;
    const snapshot = await this.catchUp();
    if (!snapshot) return;
    const lapse = this.lapse(snapshot);
    if (lapse) return this.fail(lapse);
    try {
      await this.act(decide(this.spec, this.history), snapshot, isCheck);
    } catch (error) {
      // Only Redis's troubles pass. Anything else would come again on every pass, and the job would never end.
      if (isRedisTrouble(error)) throw error;
      return this.fail(error as Error);
    }
    this.hasPassed = true;
    if (!isCheck || this.isOver || snapshot.nowMs - snapshot.createdMs < 1000) return;
    await this.dispatcher.addSpares(stragglers(await this.around.store.attempts(this.id), snapshot.nowMs));
  }

  /** Reads from the last entry that it knows, which shows whether Redis has gone back in time. */
  private async catchUp(): Promise<Snapshot | undefined> {
    const { store } = this.around;
    const { entries, generation } = this.history;
    const snapshot = await store.read(this.id, Math.max(0, entries.length - 1));
    if (typeof snapshot === "string") {
      this.isOver = true;
      if (snapshot === "missing") this.log.error("Redis lost the job");
      if (snapshot === "missing") await store.spill?.removeJob(this.id);
      return undefined;
    }
    const known = entries.at(-1);
    if (snapshot.generation !== generation || (known && known.attempt !== snapshot.entries[0]?.attempt)) {
      this.history = new History(snapshot.generation, this.spec.budgetBytes);
      this.dispatcher = new Dispatcher(this.around, this.id, snapshot.generation);
      this.released.clear();
      return this.catchUp();
    }
    for (const entry of snapshot.entries.slice(known ? 1 : 0)) {
      this.history.apply(entry);
      this.activeAt = performance.now();
    }
    return snapshot;
  }

  private lapse({ nowMs, createdMs, contactMs }: Snapshot): Error | undefined {
    const { timeoutMs } = this.spec;
    if (timeoutMs !== undefined && nowMs - createdMs > timeoutMs) {
      return new ShardrankError("TIMEOUT", `The job did not finish within its timeout of ${timeoutMs / 1000} s`);
    }
    // Timed by passes that this process made, so that an outage of the cluster is not held against the client.
    const isAfterOutage = nowMs - this.lastPassMs > CLIENT_SILENCE_MS / 5;
    this.lastPassMs = nowMs;
    if (contactMs !== this.client.contactMs || !this.work?.input || isAfterOutage) {
      this.client = { contactMs, heardAt: performance.now() };
    }
    if (performance.now() - this.client.heardAt < CLIENT_SILENCE_MS) return undefined;
    return new ShardrankError("CLIENT_GONE", "The job needs streamed input, but its client has gone", {
      hint: "Keep the client running, or put the input under a --data-root.",
    });
  }

  private async act(decision: Decision, snapshot: Snapshot, isCheck: boolean): Promise<void> {
    const { store, roots } = this.around;
    const { generation } = snapshot;
    if ("fail" in decision) return this.end({ state: "failed", error: decision.fail }, generation);
    if ("fault" in decision) return this.end(await faultEnding(decision.fault, this.spec, roots), generation);
    if ("finish" in decision) return this.finish(decision.finish, snapshot, isCheck);
    if ("reset" in decision) {
      this.log.warn({ block: this.history.lost, generation }, "run lost");
      await store.reset(this.id, generation, decision.reset.entries, decision.reset.runs);
      return this.pass();
    }
    this.work = decision.work;
    this.stages = decision.work.stages;
    await this.release(generation);
    await this.dispatcher.offer(decision.work.assignments, isCheck);
  }

  private async finish(
    finished: FinishedStage[],
    { generation, nowMs, createdMs }: Snapshot,
    isCheck: boolean,
  ): Promise<void> {
    const { store, roots } = this.around;
    const { output, format, report, overwrite } = this.spec;
    const { retries = 0, spillBytes = 0 } = (await store.record(this.id, "summary")) ?? {};
    const ending = await successEnding(finished, this.spec, roots, {
      retries,
      spillBytes,
      milliseconds: nowMs - createdMs,
    });
    if (this.history.isDelivered || !(output || report)) {
      return this.end(output ? { ...ending, result: undefined } : ending, generation);
    }
    this.work = undefined;
    this.stages = finished;
    const delivery = {
      id: "deliver",
      result: ending.result,
      jobReport: ending.report,
      output,
      format,
      report,
      overwrite,
    };
    await this.dispatcher.offer([delivery], isCheck);
  }

  /** Frees a finished stage's shuffle, and its output too once no later stage needs it. */
  private async release(generation: number): Promise<void> {
    const { stages } = this.spec.plan;
    const needed = new Set(stages.flatMap((stage, index) => (this.stages[index] ? [] : parentsOf(stage))));
    for (const [index, stage] of this.stages.entries()) {
      const isNeeded = needed.has(index) || index === stages.length - 1;
      if (!stage || this.released.get(index) === isNeeded) continue;
      await this.around.store.releaseStage(this.id, generation, index, isNeeded ? stage.output.runs : []);
      this.released.set(index, isNeeded);
    }
  }
}
