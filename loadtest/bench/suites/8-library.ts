/** JavaScript objects as input and as output, beside DuckDB's appender and its row objects. */
import { readFileSync } from "node:fs";
import { CLICKS, generate } from "../datasets.js";
import { type Contender, peerScript, THREADS, type Workload } from "../workload.js";

const ROWS = 2e6;

function rows(direction: "in" | "out"): Workload {
  return {
    name: `rows-${direction}`,
    extension: ".json",
    async prepare(scale) {
      const data = { name: "clicks.csv", rows: ROWS, columns: CLICKS };
      const source = direction === "in" ? `${ROWS * scale}` : await generate(data, scale);
      const engine = (name: string): Contender => ({
        name,
        commands: (output) => [
          [process.execPath, peerScript("rows.js"), name, direction, `${THREADS}`, source, output],
        ],
      });
      return {
        ours: engine("shardrank"),
        peers: [engine("DuckDB")],
        async check(ours, theirs) {
          if (!readFileSync(ours).equals(readFileSync(theirs)))
            throw new Error(`rows-${direction}: the results differ`);
        },
      };
    },
  };
}

export const workloads = [rows("in"), rows("out")];
