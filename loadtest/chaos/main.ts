/** `npm run loadtest:chaos`. It starts its own clusters, and exits with 1 if either scenario fails. */
import { Command, Option } from "commander";
import { inScratchFolder, positive } from "../load/command.js";
import { inPrivateNetwork } from "./network.js";
import { type ChaosOptions, runUnderFaults } from "./random-faults.js";

const options = new Command("npm run loadtest:chaos --")
  .description("Runs jobs under random faults, then across network namespaces with links cut, and checks every result.")
  .option("--jobs <n>", "how many jobs under random faults", positive, 200)
  .option("--concurrency <n>", "how many at a time", positive, 6)
  .option("--minutes <n>", "start no job after this long", positive, 15)
  .option("--seed <text>", "picks the jobs and the faults, though not how they interleave", "1")
  .addOption(new Option("--only <scenario>", "network needs Linux and iproute2").choices(["faults", "network"]))
  .parse()
  .opts<ChaosOptions & { only?: string }>();

await inScratchFolder(async (folder) => {
  if (options.only !== "network" && !(await runUnderFaults(folder, options))) process.exitCode = 1;
  if (options.only !== "faults" && !(await inPrivateNetwork(new URL("cut-links.ts", import.meta.url), folder))) {
    process.exitCode = 1;
  }
});
