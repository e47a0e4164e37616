/** A warm cluster beside the local runner. CPU time and memory are the client's only. */

import { readFileSync } from "node:fs";
import { startCluster } from "../../harness/cluster.js";
import { CLICKS, generate } from "../datasets.js";
import { throughCli, throughCluster } from "../interfaces.js";
import { median } from "../measure.js";
import { top } from "../tabular.js";
import { DATA_FOLDER, type Job, peerScript, THREADS, type Workload } from "../workload.js";

const SMALL_JOBS = 200;

const start = (isStreamed: boolean) =>
  startCluster({ mappers: THREADS, reducers: THREADS, dataRoots: isStreamed ? [] : [DATA_FOLDER] });

function large(name: string, rows: number, isStreamed: boolean, options: Job["options"]): Workload {
  return {
    name,
    async prepare(scale) {
      const input = await generate({ name: "clicks.csv", rows, columns: CLICKS }, scale);
      const cluster = await start(isStreamed);
      const job = top(input, options);
      return {
        ours: throughCluster(job, cluster.url),
        peers: [{ ...throughCli(job), name: "local runner" }],
        async check(ours, theirs) {
          if (!readFileSync(ours).equals(readFileSync(theirs))) throw new Error(`${name}: the results differ`);
        },
        close: () => cluster.stop(),
      };
    },
  };
}

/** Jobs of 100 rows, one after another, through `connect()`. */
function small(name: string, isStreamed: boolean): Workload {
  return {
    name,
    extension: ".json",
    async prepare() {
      const input = await generate({ name: "clicks.csv", rows: 100, columns: CLICKS }, 1);
      const cluster = await start(isStreamed);
      const jobs = (output: string): string[] => [
        process.execPath,
        peerScript("small-jobs.js"),
        input,
        output,
        `${SMALL_JOBS}`,
      ];
      return {
        ours: { name: "shardrank", commands: (output) => [[...jobs(output), cluster.url]] },
        peers: [{ name: "local runner", commands: (output) => [jobs(output)] }],
        async check(...outputs) {
          const [ours, theirs] = outputs.map((output) => JSON.parse(readFileSync(output, "utf8")));
          if (JSON.stringify(ours.rows) !== JSON.stringify(theirs.rows)) throw new Error(`${name}: the results differ`);
          console.error(`${name}: the median job of ${SMALL_JOBS} took ${median(ours.times).toFixed(1)} ms`);
        },
        close: () => cluster.stop(),
      };
    },
  };
}

const best = { by: "page_id", score: "clicks", k: 10 };

export const workloads: Workload[] = [
  { ...large("cluster", 50e6, false, best), target: { floor: 0.8, goal: 0.95 } },
  large("cluster-streamed", 20e6, true, best),
  large("cluster-streamed-sum", 20e6, true, { per: "page_id", score: "sum(clicks)" }),
  small("cluster-small-job", false),
  small("cluster-small-job-streamed", true),
];
