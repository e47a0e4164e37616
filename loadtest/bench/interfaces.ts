/** One job, as each of shardrank's interfaces takes it. */
import { CLI, type Contender, type Job, peerScript, THREADS } from "./workload.js";

function flags({ command, inputs, options }: Job): string[] {
  const named = Object.entries(options).flatMap(([name, value]) => {
    const flag = name === "k" ? "-k" : `--${name.replace(/[A-Z]/g, (letter) => `-${letter.toLowerCase()}`)}`;
    return value === true ? [flag] : [value].flat().flatMap((item) => [flag, `${item}`]);
  });
  return [command, ...(command === "sql" ? ["-e"] : []), ...inputs, ...named];
}

export const throughCli = (job: Job): Contender => ({
  name: `shardrank ${job.command}`,
  commands: (output) => [[...CLI, ...flags(job), "--threads", `${THREADS}`, "-o", output]],
});

export const throughLibrary = (job: Job): Contender => ({
  name: "library",
  commands(output) {
    const options = { ...job.options, threads: THREADS, output };
    return [[process.execPath, peerScript("library.js"), JSON.stringify({ ...job, options })]];
  },
});

/** CPU time and memory are then the client's only. */
export const throughCluster = (job: Job, url: string): Contender => ({
  name: "cluster",
  commands: (output) => [[...CLI, ...flags(job), "--cluster", url, "-o", output]],
});
