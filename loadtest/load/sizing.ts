/** Measures the unit costs in docs/sizing.md, which also gives the method. */
import { copyFileSync, mkdirSync } from "node:fs";
import { cpus } from "node:os";
import { join } from "node:path";
import { type TopOptions, top } from "../../services/index.js";
import { sum } from "../../shared/model/collections.js";
import { MIB } from "../../shared/model/limits.js";
import { showBytes } from "../../shared/model/quantities.js";
import { CLICKS } from "../bench/datasets.js";
import { type Cluster, startCluster } from "../harness/cluster.js";
import { markdownTable } from "./summary.js";
import { usageOf } from "./usage.js";
import { writeCsv } from "./workload.js";

const UNITS = {
  jobs: "Job",
  tasks: "Task",
  shuffled: "MB shuffled",
  returned: "MB of result",
  streamed: "MB of streamed input",
};
type Unit = keyof typeof UNITS;

const SERVERS = ["coordinator", "redis"] as const;
type Server = (typeof SERVERS)[number];

/** A run of like jobs: how much of each unit they took, and the CPU seconds that they cost. */
export interface Trial {
  amounts: Record<Unit, number>;
  cpu: Record<Server | "workers", number>;
}

const TOP_K: TopOptions = { by: "page_id", score: "clicks", k: 10 };

/** What Redis holds of jobs, apart from their runs. */
async function recordBytes({ redis: { client } }: Cluster): Promise<number> {
  const keys = (await client.keys("*:job:*")).filter((key) => !key.endsWith(":blocks"));
  const sizes = await Promise.all(keys.map((key) => client.memory("USAGE", key, "SAMPLES", 0)));
  return sum(sizes, Number);
}

async function measure(cluster: Cluster, jobs: number, input: string, options: TopOptions, isStreamed: boolean) {
  const run = async () => (await top(input, { ...options, cluster: cluster.url })).report;
  const resultBytes = () => cluster.metric("shardrank_bytes_written_total");
  // Unmeasured, so that the code is compiled and the file is cached.
  for (let job = 0; job < Math.ceil(jobs / 4); job++) await run();
  const amounts = { jobs, tasks: 0, shuffled: 0, returned: -(await resultBytes()) / MIB, streamed: 0 };
  const keptBefore = await recordBytes(cluster);
  const before = await usageOf(cluster);
  for (let job = 0; job < jobs; job++) {
    const { stages = [], shuffleBytes = 0, bytesRead = 0 } = (await run()) ?? {};
    amounts.tasks += sum(stages, (stage) => stage.mapTasks + stage.reduceTasks);
    amounts.shuffled += shuffleBytes / MIB;
    if (isStreamed) amounts.streamed += bytesRead / MIB;
  }
  const after = await usageOf(cluster);
  amounts.returned += (await resultBytes()) / MIB;
  const spent = (part: keyof typeof after): number => after[part].cpuSeconds - before[part].cpuSeconds;
  const cpu = {
    coordinator: spent("coordinator"),
    redis: spent("redis"),
    workers: spent("mappers") + spent("reducers"),
  };
  return { amounts, cpu, keptBytes: ((await recordBytes(cluster)) - keptBefore) / jobs };
}

const FITTING_ROUNDS = 1000;

/**
 * The cost of each unit, such that every trial's amounts add up to what it cost. Each trial is dominated by its own unit,
 * so correcting one cost at a time from its own trial converges. A cost lost in the noise comes out as 0.
 */
export function unitCosts(trials: Record<Unit, Trial>, server: Server): Record<Unit, number> {
  const units = Object.keys(UNITS) as Unit[];
  const costs = { jobs: 0, tasks: 0, shuffled: 0, returned: 0, streamed: 0 };
  for (let round = 0; round < FITTING_ROUNDS; round++) {
    for (const unit of units) {
      const { amounts, cpu } = trials[unit];
      const others = sum(units, (other) => (other === unit ? 0 : amounts[other] * costs[other]));
      costs[unit] = Math.max(0, (cpu[server] - others) / amounts[unit]);
    }
  }
  return costs;
}

const rounded = (value: number): number => Number(value.toPrecision(2));

function report(trials: Record<Unit, Trial>, workloads: Record<string, Trial>): string {
  const costs = SERVERS.map((server) => unitCosts(trials, server));
  const units = Object.keys(UNITS) as Unit[];
  const costRows = units.map((unit) => [UNITS[unit], ...costs.map((cost) => `${rounded(1000 * cost[unit])} ms`)]);
  const projections = Object.entries(workloads).map(([name, { amounts, cpu }]) => [
    name,
    rounded(amounts.tasks / cpu.workers),
    rounded(amounts.shuffled / cpu.workers),
    ...costs.map((cost) => {
      const seconds = sum(units, (unit) => amounts[unit] * cost[unit]);
      return `about ${rounded(cpu.workers / seconds)} threads`;
    }),
  ]);
  const headings = ["Tasks/s per thread", "MB/s shuffled per thread", "Coordinator saturates at", "Redis saturates at"];
  return `${markdownTable(["Measured CPU time for each", "Coordinator", "Redis"], costRows)}

${markdownTable(["Projection", ...headings], projections)}`;
}

export async function runSizing(folder: string, scale: number): Promise<void> {
  const dataRoot = join(folder, "shared");
  mkdirSync(dataRoot);
  const [tiny, small, large] = ["tiny", "small", "large"].map((name) => join(dataRoot, `${name}.csv`));
  const outside = join(folder, "large.csv");
  await writeCsv(tiny, CLICKS, 100);
  await writeCsv(small, CLICKS, 2000);
  await writeCsv(large, CLICKS, Math.ceil(10e6 * scale));
  copyFileSync(large, outside);

  const cluster = await startCluster({ mappers: 1, reducers: 1, threads: 1, dataRoots: [dataRoot] });
  const trial = (jobs: number, input: string, options: TopOptions) =>
    measure(
      cluster,
      Math.ceil(jobs * scale),
      input,
      { ...options, output: join(folder, "out.csv") },
      input === outside,
    );
  try {
    const trials = {
      jobs: await trial(400, tiny, { score: "clicks", k: 1 }),
      tasks: await trial(20, small, { score: "clicks", k: 1, splitSize: 200 }),
      shuffled: await trial(3, large, { per: "page_id", score: "count(distinct user_id)" }),
      returned: await trial(2, large, { ...TOP_K, k: undefined, all: true }),
      // A top-k would be pruned before it was sent.
      streamed: await trial(3, outside, { per: "page_id", score: "sum(clicks)" }),
    };
    const workloads = {
      "Top 10 of each group": await trial(8, large, TOP_K),
      "`count(distinct)`": trials.shuffled,
      "`--all`": trials.returned,
      "`sum`, streamed input": trials.streamed,
    };
    const redisVersion = /^redis_version:(\S+)/m.exec(await cluster.redis.client.info("server"))?.[1];
    console.log(`${report(trials, workloads)}

A finished job of two tasks keeps ${showBytes(trials.jobs.keptBytes)} in Redis, and one of \
${Math.round(trials.tasks.amounts.tasks / trials.tasks.amounts.jobs)} tasks keeps ${showBytes(trials.tasks.keptBytes)}.
Measured on ${cpus().length} cores of ${cpus()[0].model}, Node ${process.versions.node} and Redis ${redisVersion}.`);
  } finally {
    await cluster.stop();
  }
}
