import { top } from "../../services/index.js";
import { clicks } from "./cluster-data.js";
import { fileWith } from "./files.js";
import { written } from "./results.js";

export const input = fileWith(clicks(30_000));
export const TOP_K = { by: "page", score: "clicks", k: 5, splitSize: "160KB", reducers: 2 };

/** A job to run under faults: `run` gives its bytes on a cluster, and `expected` those of the local runner. */
export function jobOf(options, command = top, source = input) {
  return {
    run: (url, more = {}) => written(command, source, { ...options, cluster: url, ...more }),
    expected: () => written(command, source, options),
  };
}

/** What a worker sends to Redis as it stores a task's run file, and as it commits the task. */
export const storing = (task) => new RegExp(`:files:${task}-[0-9a-f]{10}:0\\r`);
export const committing = (task) => new RegExp(`\\n${task}-[0-9a-f]{10}\\r\\n\\$\\d+\\r\\n\\{"type":"result"`);

export const linesOf = (cluster, message) => cluster.logs.filter(({ msg }) => msg === message);

export const failureOf = (job) =>
  job.then(
    () => Promise.reject(new Error("The job succeeded")),
    (error) => error,
  );
