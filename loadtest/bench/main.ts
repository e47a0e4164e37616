/** `npm run bench -- [NAME...] [--runs 5] [--scale 1] [--all-peers] [--list]`. A name selects the workloads that start with it. */
import { mkdirSync, rmSync } from "node:fs";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { globSync } from "tinyglobby";
import { type Measurement, measure, median } from "./measure.js";
import { type Contender, DATA_FOLDER, type Workload } from "./workload.js";

const { values: flags, positionals: wanted } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: "string", default: "5" },
    scale: { type: "string", default: "1" },
    "all-peers": { type: "boolean" },
    list: { type: "boolean" },
  },
});

/** A run that warms the page cache, and picks the contender's quickest command. */
async function quickest(contender: Contender, output: string): Promise<string[]> {
  const trials: [number, string[]][] = [];
  for (const command of contender.commands(output)) trials.push([(await measure(command)).seconds, command]);
  return trials.sort(([a], [b]) => a - b)[0][1];
}

function describe(runs: readonly Measurement[]): string {
  const middle = (field: keyof Measurement): number => median(runs.map((run) => run[field]));
  return `${middle("seconds").toFixed(3)} s, CPU ${middle("cpuSeconds").toFixed(2)} s, ${middle("peakMegabytes").toFixed(0)} MB`;
}

async function compare({ name, target, extension = ".csv", prepare }: Workload): Promise<void> {
  const { ours, peers, check, close } = await prepare(Number(flags.scale));
  const contenders = [ours, ...(flags["all-peers"] ? peers : peers.slice(0, 1))];
  const outputs = contenders.map((_, place) => join(DATA_FOLDER, `output-${place}${extension}`));
  try {
    const commands: string[][] = [];
    for (const [place, contender] of contenders.entries()) commands.push(await quickest(contender, outputs[place]));
    const runs = contenders.map((): Measurement[] => []);
    for (let round = 0; round < Number(flags.runs); round++) {
      for (const [place, command] of commands.entries()) {
        rmSync(outputs[place], { force: true });
        runs[place].push(await measure(command));
      }
    }
    for (let place = 1; place < contenders.length; place++) {
      await check(outputs[0], outputs[place]);
      const ratio = median(runs[place].map((run, round) => run.seconds / runs[0][round].seconds));
      const aim = target && place === 1 ? `${target.floor}× / ${target.goal}×` : "";
      console.log(
        `| ${name} | ${describe(runs[0])} | ${contenders[place].name} | ${describe(runs[place])} | ${ratio.toFixed(2)}× | ${aim} |`,
      );
    }
  } finally {
    await close?.();
    for (const output of outputs) rmSync(output, { force: true });
  }
}

const suites = globSync("suites/*.ts", { cwd: new URL(".", import.meta.url) }).sort();
const workloads: Workload[] = (await Promise.all(suites.map((suite) => import(`./${suite}`)))).flatMap(
  (suite) => suite.workloads,
);
const chosen = workloads.filter(({ name, target }) =>
  wanted.length > 0 ? wanted.some((start) => name.startsWith(start)) : target,
);
if (flags.list) {
  console.log(workloads.map(({ name }) => name).join("\n"));
} else {
  mkdirSync(DATA_FOLDER, { recursive: true });
  console.log("| Workload | shardrank | Peer | Peer's figures | Ratio | Floor / goal |\n|---|---|---|---|---|---|");
  for (const workload of chosen) await compare(workload);
}
