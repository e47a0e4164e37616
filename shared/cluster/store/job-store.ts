import type { ErrorData, RowFault } from "../../model/errors.js";
import type { JobReport, Progress, StageReport } from "../../model/report.js";
import type { Run } from "../../model/run.js";
import {
  type Assignment,
  type Entry,
  type JobOutline,
  type JobSetup,
  type JobSpec,
  PROTOCOL,
  type ResultManifest,
} from "../protocol.js";
import type { AttemptView, JobStateName, WorkerView } from "../views.js";
import { StoredBlocks } from "./blocks.js";
import { answered } from "./keyspace.js";
import { TaskStore } from "./task-store.js";

/** How a job ended. */
export interface Ending {
  state: Exclude<JobStateName, "running">;
  progress?: Progress;
  error?: ErrorData;
  fault?: RowFault;
  report?: JobReport;
  /** Of a job that has no report. */
  stages?: StageReport[];
  result?: ResultManifest;
}

export interface JobRecord extends Omit<Ending, "state"> {
  id: string;
  name: string;
  state: JobStateName;
  protocol: string;
  createdMs: number;
  finishedMs?: number;
  retries: number;
  spillBytes: number;
}

export interface Retention {
  jobTtlMs: number;
  resultTtlMs: number;
}

/** A running job, as of one moment. */
export interface Snapshot {
  generation: number;
  createdMs: number;
  /** When a streaming client was last heard. */
  contactMs: number;
  nowMs: number;
  entries: Entry[];
}

const SUMMARY_FIELDS = [
  "name",
  "state",
  "protocol",
  "createdMs",
  "finishedMs",
  "retries",
  "spillBytes",
  "progress",
  "error",
];
const ALL_FIELDS = [...SUMMARY_FIELDS, "fault", "report", "stages", "result"];
const TEXT_FIELDS = new Set(["name", "state", "protocol"]);

const runNames = (runs: readonly Run[]): string => JSON.stringify(runs.map((run) => run.name));

/** What a coordinator does to jobs. Every change names the generation that it was decided in, and lapses with it. */
export class JobStore extends TaskStore {
  /** Returns the digest of the request that made the job, which may be an earlier one. */
  create(id: string, digest: string, name: string, outline: JobOutline, setup: JobSetup): Promise<string> {
    const fields = { protocol: PROTOCOL, name, outline: JSON.stringify(outline), setup: JSON.stringify(setup) };
    return this.keys.run("create", id, [digest, ...Object.entries(fields).flat()]);
  }

  async digest(id: string): Promise<string | null> {
    return (await this.fields(id, ["digest"]))[0];
  }

  /** Undefined if the job is not running, or is of another protocol. */
  async spec(id: string): Promise<JobSpec | undefined> {
    const [protocol, storedOutline, storedSetup] = await this.fields(id, ["protocol", "outline", "setup"]);
    if (protocol !== PROTOCOL || !storedOutline || !storedSetup) return undefined;
    const outline: JobOutline = JSON.parse(storedOutline);
    const setup: JobSetup = JSON.parse(storedSetup);
    return { ...outline, ...setup, plan: { ...outline.plan, tables: setup.tables } };
  }

  async record(id: string, extent: "summary" | "all" = "all"): Promise<JobRecord | undefined> {
    const names = extent === "all" ? ALL_FIELDS : SUMMARY_FIELDS;
    const found = (await this.fields(id, names)).flatMap((value, index) =>
      value === null ? [] : [[names[index], TEXT_FIELDS.has(names[index]) ? value : JSON.parse(value)]],
    );
    return found.length === 0 ? undefined : { id, retries: 0, spillBytes: 0, ...Object.fromEntries(found) };
  }

  /** With the log from entry `from` on. */
  async read(id: string, from: number): Promise<Snapshot | "ended" | "missing"> {
    type Reply = [(string | null)[], number, string[]];
    const [[state, ...numbers], nowMs, entries] = await this.keys.run<Reply>("read", id, [from]);
    if (state !== "running") return state ? "ended" : "missing";
    const [generation, createdMs, contactMs] = numbers.map(Number);
    return { generation, createdMs, contactMs, nowMs, entries: entries.map((entry) => JSON.parse(entry)) };
  }

  async attempts(id: string): Promise<AttemptView[]> {
    const stored = await answered(this.keys.redis.hvals(this.keys.jobKey(id, "attempts")));
    const views = stored.filter(Boolean).map((view): AttemptView => JSON.parse(view));
    return views.sort((a, b) => a.startedMs - b.startedMs);
  }

  async offer(id: string, generation: number, assignments: readonly Assignment[]): Promise<void> {
    await this.keys.run("offer", id, [generation, ...assignments.flatMap((each) => [each.id, JSON.stringify(each)])]);
  }

  /** Frees the blocks that a stage wrote, but for `kept`. */
  async releaseStage(id: string, generation: number, stage: number, kept: readonly Run[]): Promise<void> {
    const spilled = await this.keys.run<string[]>("release", id, [generation, `s${stage}-`, runNames(kept)]);
    await this.spill?.remove(id, spilled);
  }

  /** Raises the generation, and forgets all but the `kept` entries. */
  async reset(id: string, generation: number, kept: readonly Entry[], runs: readonly Run[]): Promise<void> {
    const entries = kept.flatMap((entry) => [entry.id, entry.attempt, JSON.stringify(entry)]);
    const spilled = await this.keys.run<string[] | null>("reset", id, [generation, runNames(runs), ...entries]);
    await this.spill?.remove(id, spilled ?? []);
  }

  /** Returns how long the job took, if this call ended it. */
  async end(
    id: string,
    generation: number | undefined,
    ending: Ending,
    retention: Retention,
  ): Promise<number | undefined> {
    const { state, ...rest } = ending;
    const fields = Object.entries(rest).flatMap(([name, value]) => (value ? [name, JSON.stringify(value)] : []));
    const reply = await this.keys.run<[number, string[]] | null>("end", id, [
      generation ?? "",
      state,
      ending.result ? runNames(ending.result.runs) : "",
      Math.min(retention.resultTtlMs, retention.jobTtlMs),
      retention.jobTtlMs,
      ...fields,
    ]);
    void this.spill?.remove(id, reply?.[1] ?? []);
    return reply?.[0];
  }

  /** Frees all that an ended job holds. The job stays due until its spill is gone too, so a crash leaks nothing. */
  async dropResult(id: string): Promise<void> {
    if ((await this.keys.run("dropResult", id)) === 0) return;
    await this.spill?.removeJob(id);
    await answered(this.keys.redis.zrem(this.keys.key("tidying"), id));
  }

  async expire(): Promise<void> {
    await Promise.all((await this.keys.run<string[]>("expire", "")).map((id) => this.dropResult(id)));
  }

  async noteContact(id: string): Promise<void> {
    await this.keys.run("contact", id);
  }

  blocksOf(id: string): StoredBlocks {
    return new StoredBlocks(this.keys, this.spill, id);
  }

  running(): Promise<string[]> {
    return answered(this.keys.redis.smembers(this.keys.key("running")));
  }

  /** Newest first. */
  listed(offset: number, count: number): Promise<string[]> {
    return answered(this.keys.redis.zrevrange(this.keys.key("jobs"), offset, offset + count - 1));
  }

  async workers(): Promise<WorkerView[]> {
    const views = (await this.keys.run<string[]>("liveWorkers", "")).map((view): WorkerView => JSON.parse(view));
    return [...new Map(views.map((view) => [view.id, view])).values()].sort((a, b) => a.id.localeCompare(b.id));
  }

  async totals(): Promise<Record<"heldBytes" | "rowsRead" | "bytesRead" | "shuffleBytes", number>> {
    const names = ["heldBytes", "rowsRead", "bytesRead", "shuffleBytes"];
    const values = await answered(this.keys.redis.hmget(this.keys.key("totals"), ...names));
    const [heldBytes, rowsRead, bytesRead, shuffleBytes] = values.map(Number);
    return { heldBytes, rowsRead, bytesRead, shuffleBytes };
  }

  private fields(id: string, names: readonly string[]): Promise<(string | null)[]> {
    return answered(this.keys.redis.hmget(this.keys.jobKey(id, "record"), ...names));
  }
}
