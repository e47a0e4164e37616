import type { JobReport } from "../model/report.js";
import type { TaskCounts } from "../model/task.js";
import type { JobStateName, RetryCause, Role } from "./views.js";

export interface CommittedWork extends TaskCounts {
  role: Role;
  seconds: number;
  /** Whether `rowsRead` and `bytesRead` are of the job's input, and not of an earlier stage's output. */
  isScan: boolean;
  shuffleRows: number;
  shuffleBytes: number;
  spillBytes: number;
}

/** What a service tells its metrics. Each event comes from one process only, so sums over processes are right. */
export interface Observer {
  /** From a worker. */
  attemptStarted(event: { role: Role; queuedSeconds: number; cause?: RetryCause }): void;
  /** From the worker whose attempt won, and only the first time that the job commits this task. */
  taskCommitted(work: CommittedWork): void;
  /** From a worker whose attempt lost, or outlived its job. */
  attemptDiscarded(role: Role): void;
  /** From the coordinator that ended the job. Only a job that succeeded has a report. */
  jobEnded(event: { state: Exclude<JobStateName, "running">; seconds: number; report?: JobReport }): void;
}
