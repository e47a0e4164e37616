/** What coordinators, workers and clients store and send. */
import { createHash } from "node:crypto";
import type { ErrorData, RowFault } from "../model/errors.js";
import { MIB } from "../model/limits.js";
import type { OutputOptions } from "../model/options.js";
import { PLAN_VERSION, type Plan } from "../model/plan.js";
import type { JobReport } from "../model/report.js";
import type { Run, StageOutput } from "../model/run.js";
import type { Task, TaskCounts, TaskResult } from "../model/task.js";
import type { Column } from "../model/types.js";
import type { JobShape } from "../tasks/job/ledger.js";
import type { Reading, Wanted } from "../tasks/stream/read-chunks.js";
import type { JobSummary } from "./views.js";

/** Raised whenever anything in this file or in the Redis layout changes shape. */
const RECORD_VERSION = 3;

/** Processes work together only if this is the same in both. */
export const PROTOCOL = `${RECORD_VERSION}.${PLAN_VERSION}`;

export const MAX_SUBMISSION_BYTES = 32 * MIB;

/** A detached job carries the client's own files with it up to this size, so that the client need not stay. */
export const MAX_ATTACHED_BYTES = MIB;

export const digestOf = (text: string): string => createHash("sha256").update(text).digest("hex");

/** A job's id follows from its idempotency key, so a client can cancel a job whose submission it interrupted. */
export const jobIdOf = (key: string): string => digestOf(key).slice(0, 16);

/** What a client sends to start a job. */
export interface Submission extends OutputOptions {
  plan: Plan;
  name?: string;
  timeout?: number | string;
  /** Whether the client will stream the tables that the cluster cannot read. */
  canStream?: boolean;
  /** Tables to stream wherever they lie, such as a copy of stdin. */
  streamed?: number[];
  attached?: Record<string, string>;
}

/** The part of a job that workers need. It never changes. */
export interface JobOutline {
  /** Without its tables, since each task names its own files. */
  plan: Plan;
  budgetBytes: number;
  attached?: Record<string, string>;
}

/** The part that only coordinators need. It never changes either. */
export interface JobSetup extends OutputOptions {
  tables: Plan["tables"];
  shape: JobShape;
  /** The tables that the client streams. */
  streamed: number[];
  timeoutMs?: number;
}

export type JobSpec = JobOutline & JobSetup;

/** A finished job's rows. */
export interface ResultManifest extends StageOutput {
  columns: Column[];
}

export interface TaskAssignment {
  id: string;
  task: Task;
  /** Runs that only this task reads, which its commit frees. */
  consumes?: Run[];
  /** A reduce task that only shrinks its runs, for a later reducer. */
  isFold?: boolean;
  /** For streamed rows: this task's share of what the client counted in reading them. */
  clientCounts?: TaskCounts;
}

/** Writes a detached job's files. */
export interface DeliveryAssignment extends OutputOptions {
  id: string;
  result: ResultManifest;
  jobReport: JobReport;
}

export type Assignment = TaskAssignment | DeliveryAssignment;

/** Streamed rows of one piece of a task. */
export interface FedRun extends Run {
  piece: number;
  refusals?: Record<number, ErrorData>;
}

export interface ChunkEntry extends Reading {
  type: "chunk";
  /** The task whose input this is. */
  task: string;
  sequence: number;
  /** Each becomes a task of its own, unless the operator needs its split `isWhole`. */
  batches: FedRun[][];
  isWhole: boolean;
  /** Those of the stage's inputs that the client sends. */
  streamedInputs: number[];
  /** Tasks whose runs may be folded together share this name. */
  pool?: { name: string; stage: number; partitions: number };
}

/** One line of a job's log. A job's whole state is its spec and its log. */
export type Entry = { id: string; attempt: string } & (
  | { type: "result"; result: TaskResult }
  | { type: "delivered" }
  | { type: "failure"; error: ErrorData }
  | { type: "loss"; block: string }
  | ChunkEntry
);

/** The data of a BullMQ job. */
export interface Ticket {
  protocol: string;
  job: string;
  generation: number;
  task: string;
  isSpare?: boolean;
}

/** Asks the client for the rows of a task's pieces, from chunk `next` on. */
export interface InputRequest extends Wanted {
  generation: number;
  next: number;
}

/** What a client that follows a job is told. */
export interface JobNews {
  job: JobSummary;
  input?: InputRequest;
  /** False once no streamed input is needed, barring a loss. */
  needsClient: boolean;
  report?: JobReport;
  /** Absent once it has expired, been released, or been written to the job's `output`. */
  result?: ResultManifest;
  /** The bad row that ended the job, or the first that was skipped, if only the client can count its line. */
  fault?: RowFault;
}
