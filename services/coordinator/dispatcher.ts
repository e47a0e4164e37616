import type { Assignment } from "../../shared/cluster/protocol.js";
import { PROTOCOL } from "../../shared/cluster/protocol.js";
import type { Queued, TaskQueues } from "../../shared/cluster/queues.js";
import type { JobStore } from "../../shared/cluster/store/job-store.js";
import { type AttemptView, ROLES, type Role } from "../../shared/cluster/views.js";
import { roleOf } from "../../shared/model/task.js";

/**
 * A job has this many tasks in a queue for each thread that serves it: one running and one ready. Queues are first come,
 * first served, so jobs take turns, and neither a large job nor a stream of small ones can starve the other.
 */
const QUEUED_PER_THREAD = 2;
const MIN_QUEUED = 4;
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
    private readonly cluster: { store: JobStore; queues: TaskQueues; slots: Record<Role, number> },
    private readonly job: string,
    private readonly generation: number,
  ) {}

  get roles(): Role[] {
    return [...new Set([...this.queued.values()].map(({ role }) => role))];
  }

  /** `isThorough` offers again what was offered before, in case Redis lost it in a restart or a failover. */
  async offer(assignments: readonly Assignment[], isThorough: boolean): Promise<void> {
    const { job, generation } = this;
    const { store, queues, slots } = this.cluster;
    const wanted = ROLES.flatMap((role) =>
      assignments
        .filter((each) => roleFor(each) === role)
        .slice(0, Math.max(MIN_QUEUED, QUEUED_PER_THREAD * slots[role])),
    );
    const queued = new Map(
      wanted.map((assignment): [string, Queued] => {
        const ticket = { protocol: PROTOCOL, job, generation, task: assignment.id };
        return [assignment.id, { role: roleFor(assignment), ticket }];
      }),
    );
    const fresh = wanted.filter(({ id }) => isThorough || !this.queued.has(id));
    if (fresh.length > 0) {
      await store.offer(job, generation, fresh);
      await queues.add(fresh.map(({ id }) => queued.get(id) as Queued));
    }
    this.queued = queued;
  }

  async addSpares(tasks: readonly string[]): Promise<void> {
    const originals = tasks.flatMap((task) => this.queued.get(task) ?? []);
    await this.cluster.queues.add(
      originals.map(({ role, ticket }) => ({ role, ticket: { ...ticket, isSpare: true } })),
    );
  }

  withdraw(): Promise<void> {
    return this.cluster.queues.withdraw([...this.queued.values()]);
  }
}
