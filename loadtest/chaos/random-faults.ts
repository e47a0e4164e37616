import { sum } from "../../shared/model/collections.js";
import { startCluster } from "../harness/cluster.js";
import { Random } from "../load/random.js";
import { markdownTable, outcomeLines } from "../load/summary.js";
import { drawJobs, type JobSpec, runAll, type Verdict, Workload } from "../load/workload.js";
import { wreakHavoc } from "./faults.js";
import { isLeftClean, SHORT_RESULT_TTL } from "./leftovers.js";

export interface ChaosOptions {
  jobs: number;
  concurrency: number;
  minutes: number;
  seed: string;
}

const JOB_PATIENCE_MS = 120_000;
const MAX_SUBMISSIONS = 10;

/**
 * A client gives up quickly on a coordinator that it has never reached, and a user would then try again. Once it has
 * made contact it waits for longer than JOB_PATIENCE_MS, so this hides no failure in mid-job.
 */
const wasNeverSubmitted = ({ detail = "" }: Verdict): boolean => detail.startsWith("CLUSTER_UNREACHABLE:");

/** A client whose result is damaged runs its job once more. If that result is damaged too, a clear error is right. */
const isExcused = ({ outcome, detail = "" }: Verdict): boolean =>
  outcome === "failed" && detail.startsWith("CORRUPT_RUN:");

/** Runs the mix under random faults on a cluster of its own, prints what happened, and says whether all was well. */
export async function runUnderFaults(folder: string, options: ChaosOptions): Promise<boolean> {
  const specs = drawJobs(options.seed, options.jobs);
  const workload = new Workload(folder);
  await workload.prepare(specs);
  const cluster = await startCluster({
    coordinators: 2,
    mappers: 2,
    reducers: 2,
    dataRoots: [workload.dataRoot],
    redisArgs: ["--appendonly", "yes"],
    flags: { coordinator: [SHORT_RESULT_TTL] },
  });
  const [first, second] = cluster.coordinators.map(({ url }) => url);
  let started = 0;
  const run = async (spec: JobSpec): Promise<Verdict> => {
    started++;
    const urls = new Random(`${options.seed}/${spec.name}`).pick([first, second, `${first},${second}`]);
    for (let tries = 1; ; tries++) {
      const verdict = await workload.run(spec, { cluster: urls }, JOB_PATIENCE_MS);
      if (!wasNeverSubmitted(verdict) || tries === MAX_SUBMISSIONS) return verdict;
    }
  };
  try {
    const finished = new AbortController();
    const [verdicts, fired] = await Promise.all([
      runAll(specs, options.concurrency, run, AbortSignal.timeout(options.minutes * 60_000)).finally(() =>
        finished.abort(),
      ),
      wreakHavoc(cluster, new Random(`${options.seed}/faults`), () => started, finished.signal),
    ]);
    console.log(`${markdownTable(["Fault", "Times"], [...fired])}\n\n${outcomeLines(verdicts)}`);
    console.log(`Tasks that ran again: ${sum(verdicts, ({ report }) => report?.retries ?? 0)}`);
    if (verdicts.length < specs.length) console.log(`Out of time after ${options.minutes} minutes.`);
    const good = verdicts.filter((verdict) => verdict.outcome === "right" || isExcused(verdict));
    return (await isLeftClean(cluster.redis, cluster.url)) && good.length === specs.length;
  } finally {
    await cluster.stop();
  }
}
