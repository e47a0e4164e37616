/**
 * `npm run bench -- [NAME...] [--runs 5] [--scale 1] [--all-peers | --all-interfaces] [--list]`.
 * A name selects the workloads that start with it. With `--queries FILE --table NAME=PATH...`, the workloads are that
 * file's queries, and a name must be whole.
 */

import { mkdirSync } from "node:fs";
import { parseArgs } from "node:util";
import { globSync } from "tinyglobby";
import { compareInterfaces, comparePeers } from "./compare.js";
import { workloadsIn } from "./query-file.js";
import { DATA_FOLDER, type Workload } from "./workload.js";

const { values: flags, positionals: wanted } = parseArgs({
  allowPositionals: true,
  options: {
    runs: { type: "string", default: "5" },
    scale: { type: "string", default: "1" },
    "all-peers": { type: "boolean", default: false },
    "all-interfaces": { type: "boolean" },
    list: { type: "boolean" },
    queries: { type: "string" },
    table: { type: "string", multiple: true, default: [] },
  },
});

const suites = globSync("suites/*.ts", { cwd: new URL(".", import.meta.url) }).sort();
const workloads: Workload[] = (await Promise.all(suites.map((suite) => import(`./${suite}`)))).flatMap(
  (suite) => suite.workloads,
);
const chosen = flags.queries
  ? workloadsIn(flags.queries, flags.table).filter(({ name }) => wanted.length === 0 || wanted.includes(name))
  : workloads.filter(({ name, target }) =>
      wanted.length > 0 ? wanted.some((start) => name.startsWith(start)) : target,
    );
if (flags.list) {
  console.log(workloads.map(({ name }) => name).join("\n"));
} else {
  mkdirSync(DATA_FOLDER, { recursive: true });
  const settings = { rounds: Number(flags.runs), scale: Number(flags.scale), hasAllPeers: flags["all-peers"] };
  const table = flags["all-interfaces"] ? compareInterfaces : comparePeers;
  let isHeader = true;
  for await (const cells of table(chosen, settings)) {
    console.log(`| ${cells.join(" | ")} |${isHeader ? `\n|${"---|".repeat(cells.length)}` : ""}`);
    isHeader = false;
  }
}
