import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { hostname } from "node:os";
import { resolve } from "node:path";
import { InputError, ShardrankError, toErrorData } from "../../model/errors.js";
import { parseMilliseconds } from "../../model/quantities.js";
import { resourcesFor } from "../../runtime/resources.js";
import { ThreadPool } from "../../runtime/thread-pool.js";
import { WorkerMetrics } from "../metrics.js";
import { PROTOCOL } from "../protocol.js";
import { consume, type Drawn } from "../queues.js";
import { Connections } from "../redis.js";
import { repeat, within } from "../repeat.js";
import { announceReady, createServer, listen } from "../server.js";
import { type ServiceFlags, settingsFor } from "../settings.js";
import { Keyspace } from "../store/keyspace.js";
import { TaskStore } from "../store/task-store.js";
import type { Role, WorkerView } from "../views.js";
import { Attempt, type Workshop } from "./attempt.js";

export interface WorkerFlags extends ServiceFlags {
  functions?: string;
  taskTimeout: string;
  drainTimeout: string;
}

const HEARTBEAT_MS = 1000;
const MISSED_HEARTBEATS = 4;
const GOODBYE_MS = 1000;

/** Takes one role's tasks, a thread for each. */
class TaskWorker {
  private readonly attempts = new Set<Attempt>();
  private announced: WorkerView | undefined;

  constructor(
    private readonly shop: Workshop,
    private readonly threads: number,
  ) {}

  get isIdle(): boolean {
    return this.attempts.size === 0;
  }

  async take(drawn: Drawn): Promise<void> {
    if (drawn.ticket.protocol !== PROTOCOL) return this.refuse(drawn);
    const begun = await this.shop.store.begin(drawn.ticket);
    if (!begun) return;
    const attempt = new Attempt(this.shop, drawn, begun);
    this.attempts.add(attempt);
    try {
      await attempt.run();
    } finally {
      this.attempts.delete(attempt);
      // A thread ends with an attempt that fails.
      this.shop.pool.warm(this.threads - this.attempts.size);
    }
  }

  async announce(isLeaving = false): Promise<void> {
    const { worker: id, role, store, memoryBytes } = this.shop;
    const previous = this.announced;
    const view = {
      id,
      role,
      threads: this.threads,
      taskBytes: Math.floor(memoryBytes),
      running: this.attempts.size,
      protocol: PROTOCOL,
    };
    this.announced = isLeaving ? undefined : view;
    await store.announce(previous, this.announced, MISSED_HEARTBEATS * HEARTBEAT_MS);
  }

  /** Gives the tasks in hand back to the queue. */
  abandon(): void {
    for (const attempt of this.attempts) attempt.abort(new ShardrankError("DRAINING", "The worker is stopping"));
  }

  /** During an upgrade another worker may be able to, so the ticket goes round before its job fails. */
  private async refuse({ ticket, isLastAttempt }: Drawn): Promise<void> {
    const { worker, store, log } = this.shop;
    const message = `Worker ${worker} speaks protocol ${PROTOCOL}, but the job needs ${ticket.protocol}`;
    const error = new ShardrankError("INCOMPATIBLE", message, { hint: "Run one version of shardrank everywhere." });
    log.error({ job: ticket.job, task: ticket.task, cause: message }, "task refused");
    if (!isLastAttempt) throw error;
    await store.commit(ticket, {
      entry: { type: "failure", id: ticket.task, attempt: worker, error: toErrorData(error) },
    });
  }
}

/** Runs a mapper or a reducer until `stop` aborts, and then until its tasks are done. */
export async function serveWorker(role: Role, flags: WorkerFlags, stop: AbortSignal): Promise<void> {
  const settings = settingsFor(role, flags);
  const { log, prefix, roots, spill } = settings;
  const { threads, taskBytes } = resourcesFor(flags);
  const taskTimeoutMs = parseMilliseconds("--task-timeout", flags.taskTimeout);
  const drainMs = parseMilliseconds("--drain-timeout", flags.drainTimeout);
  const functions = flags.functions && resolve(flags.functions);
  if (functions && !existsSync(functions))
    throw new InputError("BAD_OPTION", `--functions ${functions} does not exist`);

  const connections = new Connections(settings.redis, log);
  const onError = (error: Error): void => connections.complain(error);
  const redis = connections.open("patient");
  const store = new TaskStore(new Keyspace(redis, prefix), spill);
  const metrics = new WorkerMetrics(role);
  const pool = new ThreadPool();
  const id = `${role}-${hostname()}-${process.pid}-${randomBytes(2).toString("hex")}`;
  const shop = { worker: id, role, store, pool, metrics, log, roots, functions, memoryBytes: taskBytes, taskTimeoutMs };
  const worker = new TaskWorker(shop, threads);
  let isServing = false;
  const app = createServer(settings, {
    metrics,
    isReady: () => isServing && !stop.aborted && redis.status === "ready",
  });
  pool.warm(threads);
  const url = await listen(app, settings);
  if (!(await connections.verify(redis, stop))) return;

  const queue = { connection: connections.open("blocking"), prefix, concurrency: threads, onError };
  const consumer = consume(role, queue, (drawn) => worker.take(drawn));
  const heartbeat = new AbortController();
  await worker.announce().catch(onError);
  void repeat(HEARTBEAT_MS, heartbeat.signal, () => worker.announce(), onError);
  isServing = true;
  announceReady(settings, url, { worker: id, threads });

  if (!stop.aborted) await once(stop, "abort");
  log.info("draining");
  const drained = consumer.close();
  const isDrained =
    (await within(GOODBYE_MS, drained)) || worker.isIdle || (await within(Math.max(0, drainMs - GOODBYE_MS), drained));
  if (!isDrained) worker.abandon();
  heartbeat.abort();
  await within(GOODBYE_MS, Promise.all([drained, worker.announce(true)]));
  await app.close();
  connections.close();
  log.info("stopped");
}
