import { readFileSync } from "node:fs";
import { CLI, type Workload } from "../workload.js";

/** The figure to read is the difference of the two times, not their ratio. */
const startUp: Workload = {
  name: "start-up",
  prepare: async () => ({
    ours: {
      name: "shardrank",
      commands: (output) => [
        [...CLI, "top", "examples/clicks.csv", "--by", "page_id", "--score", "clicks", "-o", output],
      ],
    },
    peers: [{ name: "node -e 0", commands: () => [[process.execPath, "-e", "0"]] }],
    async check(ours) {
      if (!readFileSync(ours, "utf8").startsWith("rank,")) throw new Error("start-up: there is no result");
    },
  }),
};

export const workloads = [startUp];
