import type { Assignment } from "../../shared/cluster/protocol.js";
import { PROTOCOL } from "../../shared/cluster/protocol.js";
import type { Queued, TaskQueues } from "../../shared/cluster/queues.js";
import type { JobStore } from "../../shared/cluster/store/job-store.js";
import type { AttemptView, Role } from "../../shared/cluster/views.js";
import { roleOf } from "../../shared/model/task.js";

/** Tasks of one job in the queues at once, which bounds what a job of many tasks keeps in Redis. */
const MAX_QUEUED = 256;
/** A task gets a second attempt once it has run this long, and this many times as long as its peers' median. */
const STRAGGLER_MS = 3000;
const STRAGGLER_FACTOR = 3;

const roleFor = (assignment: Assignment): Role => ("task" in assignment ? roleOf(assignment.task) : "reducer");

/** The tasks whose attempts are running far longer than those that finished beside them. */
export function stragglers(attempts: readonly AttemptView[], nowMs: number): string[] {
  const peers = new Map<string, number[]>();
  const kindOf = ({ stage, role }: AttemptView): string => `${stage}/${role}`;
  for (const attempt of attempts.filter(({ state }) => state === "committed")) {
    const times = peers.get(kindOf(attempt)) ?? [];
    peers.set(kindOf(attempt), [...times, (attempt.finishedMs ?? nowMs) - attempt.startedMs]);
  }
  for (const times of peers.values()) times.sort((a, b) => a - b);
  const isSlow = (attempt: AttemptView): boolean => {
    const times = peers.get(kindOf(attempt));
    return !!times && nowMs - attempt.startedMs > Math.max(STRAGGLER_MS, STRAGGLER_FACTOR * times[times.length >> 1]);
  };
  return attempts.filter((attempt) => attempt.state === "running" && isSlow(attempt)).map(({ task }) => task);
}

/** Keeps the queues stocked with one generation of one job's tasks. What it remembers only saves commands. */
export class Dispatcher {
  private queued = new Map<string, Queued>();

  constructor(
    private readonly store: JobStore,
    private readonly queues: TaskQueues,
    private readonly job: string,
    private readonly generation: number,
  ) {}

  get roles(): Role[] {
    return [...new Set([...this.queued.values()].map(({ role }) => role))];
  }

  /** `isThorough` offers again what was offered before, in case Redis lost it in a restart or a failover. */
  async offer(assignments: readonly Assignment[], isThorough: boolean): Promise<void> {
    const { job, generation } = this;
    const wanted = assignments.slice(0, MAX_QUEUED);
    const queued = new Map(
      wanted.map((assignment, place): [string, Queued] => {
        const ticket = { protocol: PROTOCOL, job, generation, task: assignment.id };
        return [assignment.id, { role: roleFor(assignment), ticket, place }];
      }),
    );
    const fresh = wanted.filter(({ id }) => isThorough || !this.queued.has(id));
    if (fresh.length > 0) {
      await this.store.offer(job, generation, fresh);
      await this.queues.add(fresh.map(({ id }) => queued.get(id) as Queued));
    }
    this.queued = queued;
  }

  /** Spares go last in their queue, so they take only threads that would be idle. */
  async addSpares(tasks: readonly string[]): Promise<void> {
    const originals = tasks.flatMap((task) => this.queued.get(task) ?? []);
    await this.queues.add(
      originals.map(({ role, ticket }) => ({ role, ticket: { ...ticket, isSpare: true }, place: MAX_QUEUED })),
    );
  }

  withdraw(): Promise<void> {
    return this.queues.withdraw([...this.queued.values()]);
  }
}
