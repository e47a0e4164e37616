import { availableParallelism, totalmem } from "node:os";
import { MAX_THREADS, MIB, MIN_MEMORY_BYTES } from "../model/limits.js";
import type { RunOptions } from "../model/options.js";
import { checkInteger, parseBytes } from "../model/quantities.js";

/** What a task can use well within the 2GB that its thread addresses. */
const MAX_TASK_BYTES = 768 * MIB;
/** A thread's own runtime and working buffers, and the least in which its tasks run well. */
const MIN_THREAD_BYTES = 32 * MIB;

export interface Resources {
  threads: number;
  /** For each running task. */
  taskBytes: number;
  /** For the runs that wait between tasks. */
  shuffleBytes: number;
}

/** Shares `--memory` out. By default it is half of what the machine, or the container, has. */
export function resourcesFor({ threads: wanted, memory }: Pick<RunOptions, "threads" | "memory">): Resources {
  const available = Math.min(totalmem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
  const bytes = memory === undefined ? available / 2 : parseBytes("--memory", memory, MIN_MEMORY_BYTES);
  const most = checkInteger("--threads", wanted ?? Math.min(availableParallelism(), MAX_THREADS), 1, MAX_THREADS);
  const threads = Math.min(most, Math.max(2, Math.floor(bytes / MIN_THREAD_BYTES)));
  return { threads, taskBytes: Math.min((0.6 * bytes) / threads, MAX_TASK_BYTES), shuffleBytes: 0.25 * bytes };
}
