import type { ErrorData, RowFault } from "./errors.js";
import type { Evidence } from "./inference.js";
import type { HotKey } from "./report.js";
import type { Run } from "./run.js";
import type { TableFile } from "./table.js";

/** The records of a file that start in `start..end`. */
export interface FilePiece<Layout = unknown> {
  file: TableFile<Layout>;
  /** The file's place in its table. */
  ordinal: number;
  start: number;
  end: number;
  /** Whether a record is known to start exactly at `start`. */
  isAligned: boolean;
}

/** Blocks `start..end` of a run. */
export interface RunPiece {
  run: string;
  start: number;
  end: number;
  /** For streamed rows: the columns that their file cannot give, with the error for a job that depends on one. */
  refusals?: Record<number, ErrorData>;
}

export type Piece = FilePiece | RunPiece;

/** A key, in hexadecimal, whose first `groupBytes` are its group. */
export interface Boundary {
  key: string;
  groupBytes: number;
}

/** How far the partitions before this one got in numbering the group that it continues. */
export interface GroupCount {
  group: string;
  rows: number;
  ties: number;
}

interface TaskBase {
  /** Unique in the job, and the same whenever the job's state is worked out again. Letters, digits and `-`. */
  id: string;
  stage: number;

  /** The whole output of other stages that the task needs, by stage. */
  sides?: Record<number, Run[]>;
}

export interface MapTask extends TaskBase {
  kind: "map";
  /** The task's place among the stage's splits. */
  split: number;
  input: number;
  pieces: Piece[];
  bytes: number;
  partitions: number;
  /** The least key of each partition but the first. Without them, rows go by hash. */
  boundaries?: Boundary[];
  /** Forbids using what the thread learnt from other splits. */
  isolated?: boolean;
  /** Settings that belong to the operator. */
  detail?: unknown;
}

/** Draws keys from small pieces of an input, to place range boundaries. */
export interface SampleTask extends TaskBase {
  kind: "sample";
  probes: { input: number; piece: Piece; weight: number }[];
  partitions: number;
}

export interface ReduceTask extends TaskBase {
  /** A census only counts the last group of its partition, for the partitions after it. */
  kind: "reduce" | "census";
  partition: number;
  runs: Run[];
  resume?: GroupCount;
  /** Whether no other task reads the runs. */
  isLastUse: boolean;
}

export type Task = MapTask | SampleTask | ReduceTask;

/** The queue, and so the kind of worker, that runs a task. */
export const roleOf = (task: Task): "mapper" | "reducer" =>
  task.kind === "map" || task.kind === "sample" ? "mapper" : "reducer";

/** A split, and the offset at which its reader took the first record to start. */
export type Guess = [split: number, offset: number];

export interface TaskCounts {
  rowsRead: number;
  bytesRead: number;
  rowsSkipped: number;
  rowsPruned: number;
  pairsScored: number;
}

export const noCounts = (): TaskCounts => ({
  rowsRead: 0,
  bytesRead: 0,
  rowsSkipped: 0,
  rowsPruned: 0,
  pairsScored: 0,
});

/** What a task reports. Bad input is a result too, since only the job can tell whether it counts. */
export interface TaskResult {
  runs: Run[];
  counts: TaskCounts;
  startedMs: number;
  finishedMs: number;
  fault?: RowFault;
  /** The first row that was skipped. */
  skipped?: RowFault;
  /** Every guess that the runs rest on: the task's own, and those behind the cut-offs that it inherited. */
  guesses?: Guess[];
  /** Where the record after the task's last one starts. */
  nextOffset?: number;
  /** What the task's pieces of a table showed of its types. */
  evidence?: Evidence;
  hotKeys?: HotKey[];
  boundaries?: Boundary[];
  lastGroup?: GroupCount;
  /** Findings that belong to the operator. */
  detail?: unknown;
  /** Set by the runner. */
  worker?: string;
}
