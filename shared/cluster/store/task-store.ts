import type { Assignment, Entry, JobOutline, Ticket } from "../protocol.js";
import type { AttemptView, ClusterStatus, WorkerView } from "../views.js";
import { AttemptBlocks, blocksOf, type Writer } from "./blocks.js";
import type { Keyspace } from "./keyspace.js";
import type { Spill } from "./spill.js";

export interface Begun {
  assignment: Assignment;
  outline: JobOutline;
  /** Attempts in this generation, this one included. */
  tries: number;
  isRetry: boolean;
  /** The attempt's place in the job's ring of attempts. */
  slot: number;
  startedMs: number;
}

export interface Commit {
  entry: Entry;
  /** Blocks that nothing will read once the entry is in. */
  frees?: string[];
  totals?: ClusterStatus["totals"];
  attempt?: { slot: number; view: AttemptView };
}

const COMMIT_OUTCOMES = ["discarded", "committed", "recomputed", "incomplete"] as const;

/** What an attempt does to its job. */
export class TaskStore {
  constructor(
    readonly keys: Keyspace,
    readonly spill: Spill | undefined,
  ) {}

  /** Undefined if the task is no longer wanted. */
  async begin({ job, generation, task }: Ticket): Promise<Begun | undefined> {
    type Reply = [string, string, number, number, number, number] | null;
    const reply = await this.keys.run<Reply>("begin", job, [generation, task]);
    if (!reply) return undefined;
    const [assignment, outline, tries, isRetry, slot, startedMs] = reply;
    return {
      assignment: JSON.parse(assignment),
      outline: JSON.parse(outline),
      tries,
      isRetry: isRetry === 1,
      slot,
      startedMs,
    };
  }

  /** Returns whether the task is still wanted. */
  async touch({ job, generation, task }: Ticket, slot: number, view: AttemptView): Promise<boolean> {
    return (await this.keys.run("touch", job, [generation, task, slot, JSON.stringify(view)])) === 1;
  }

  async commit(
    { job, generation }: Pick<Ticket, "job" | "generation">,
    { entry, frees = [], totals, attempt }: Commit,
  ): Promise<(typeof COMMIT_OUTCOMES)[number]> {
    const [outcome, spilled] = await this.keys.run<[number, string[]]>("commit", job, [
      generation,
      entry.id,
      entry.attempt,
      JSON.stringify(entry),
      entry.type === "result" ? 1 : 0,
      JSON.stringify(entry.type === "result" ? blocksOf(entry.result.runs) : []),
      JSON.stringify(frees),
      JSON.stringify(totals ?? {}),
      ...(attempt ? [attempt.slot, JSON.stringify(attempt.view)] : []),
    ]);
    await this.spill?.remove(job, spilled);
    return COMMIT_OUTCOMES[outcome];
  }

  blocksFor(writer: Writer): AttemptBlocks {
    return new AttemptBlocks(this.keys, this.spill, writer);
  }

  /** Without `current`, the worker leaves. */
  async announce(previous: WorkerView | undefined, current: WorkerView | undefined, lifeMs: number): Promise<void> {
    await this.keys.run("announce", "", [JSON.stringify(previous) ?? "", JSON.stringify(current) ?? "", lifeMs]);
  }
}
