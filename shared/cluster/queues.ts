/** BullMQ delivers tasks, holds their locks and retries them. It carries only tickets: what is true is in the job's log. */
import { type Job, Queue, Worker } from "bullmq";
import type { Redis } from "ioredis";
import type { Ticket } from "./protocol.js";
import { answered } from "./store/keyspace.js";
import type { ClusterStatus, Role } from "./views.js";

/** With the backoff, the attempts span about six seconds. */
const ATTEMPTS = 6;
const BACKOFF = { type: "exponential", delay: 200, jitter: 0.2 };
/** A dead worker's task is back in its queue within the lock and two checks. Tasks run on threads, so locks get renewed. */
const LOCKS = { lockDuration: 4000, lockRenewTime: 1000, stalledInterval: 1000, maxStalledCount: 100 };

/** BullMQ ignores an id that it already has, so any coordinator may add a ticket any number of times. */
const idOf = ({ job, generation, task, isSpare }: Ticket): string =>
  `${job}-g${generation}-${task}${isSpare ? "-spare" : ""}`;

/** BullMQ takes jobs with a priority after all those without, so a spare attempt gets only a thread that would be idle. */
const priorityOf = ({ isSpare }: Ticket): number => (isSpare ? 1 : 0);

export interface Queued {
  role: Role;
  ticket: Ticket;
}

export class TaskQueues {
  private readonly queues: Record<Role, Queue<Ticket>>;

  constructor(connection: Redis, prefix: string, onError: (error: Error) => void) {
    const open = (role: Role): Queue<Ticket> =>
      new Queue<Ticket>(role, {
        connection,
        prefix: `${prefix}:queue`,
        streams: { events: { maxLen: 100 } },
        defaultJobOptions: { attempts: ATTEMPTS, backoff: BACKOFF, removeOnComplete: true, removeOnFail: true },
      }).on("error", onError);
    this.queues = { mapper: open("mapper"), reducer: open("reducer") };
  }

  async add(tasks: readonly Queued[]): Promise<void> {
    for (const [role, queue] of Object.entries(this.queues)) {
      const jobs = tasks
        .filter((task) => task.role === role)
        .map(({ ticket }) => ({
          name: "task",
          data: ticket,
          opts: { jobId: idOf(ticket), priority: priorityOf(ticket) },
        }));
      if (jobs.length > 0) await answered(queue.addBulk(jobs));
    }
  }

  /** A ticket that is left behind does no harm: the worker that draws it finds no task. */
  async withdraw(tasks: readonly Queued[]): Promise<void> {
    await Promise.allSettled(tasks.map(({ role, ticket }) => this.queues[role].remove(idOf(ticket))));
  }

  async depths(): Promise<ClusterStatus["queues"]> {
    const depthOf = async (role: Role): Promise<{ waiting: number; active: number }> => {
      const counts = await answered(this.queues[role].getJobCounts("waiting", "prioritized", "delayed", "active"));
      return { waiting: counts.waiting + counts.prioritized + counts.delayed, active: counts.active };
    };
    return { mapper: await depthOf("mapper"), reducer: await depthOf("reducer") };
  }
}

/** A ticket, and what its queue knows of it. */
export interface Drawn {
  ticket: Ticket;
  waitedMs: number;
  /** Why the attempt before this one failed. */
  lastFailure?: string;
  hasStalled: boolean;
  isLastAttempt: boolean;
}

interface Consumer {
  /** Takes no more tickets, and waits for the ones in hand. */
  close(): Promise<void>;
}

/** Calls `attempt` for each ticket of a role's queue. If it throws, the ticket comes round again after a pause. */
export function consume(
  role: Role,
  options: { connection: Redis; prefix: string; concurrency: number; onError(error: Error): void },
  attempt: (drawn: Drawn) => Promise<void>,
): Consumer {
  const { connection, prefix, concurrency, onError } = options;
  const process = (job: Job<Ticket>): Promise<void> =>
    attempt({
      ticket: job.data,
      waitedMs: Date.now() - job.timestamp,
      lastFailure: job.failedReason,
      hasStalled: job.stalledCounter > 0,
      isLastAttempt: job.attemptsMade + 1 >= ATTEMPTS,
    });
  const settings = { ...LOCKS, connection, concurrency, prefix: `${prefix}:queue`, runRetryDelay: 500, drainDelay: 2 };
  return new Worker<Ticket>(role, process, settings).on("error", onError);
}
