/** Needs a Python with NumPy, SciPy and FAISS (`PYTHON`, or python3), and Debian's dataset-fashion-mnist and wordnet-base. */
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { askDuckDb } from "../datasets.js";
import { CLI, DATA_FOLDER, PYTHON, peerScript, THREADS, type Workload } from "../workload.js";

const K = 10;

interface Search extends Pick<Workload, "name" | "target"> {
  queries: number;
  items: number;
  kind: "euclid" | "cosine" | "text";
}

/** The peers compute in float32, so they may swap items that nearly tie. The score at each rank must still agree. */
async function check(ours: string, peers: string): Promise<void> {
  const [[differing]] = await askDuckDb(`
    SELECT count(*) FROM '${ours}' a FULL JOIN '${peers}' b USING (query_id, rank)
    WHERE NOT coalesce(abs(a.score - b.score) <= 1e-5 + 1e-3 * abs(a.score), false)`);
  if (Number(differing) > 0) throw new Error(`${differing} scores differ between ${ours} and ${peers}`);
}

function search({ name, target, queries, items, kind }: Search): Workload {
  return {
    name,
    target,
    async prepare(scale) {
      const sides = Object.entries({ queries, items }).map(([side, rows]) => {
        const count = String(Math.round(rows * scale));
        return [join(DATA_FOLDER, `${count}-${name}-${side}.${kind === "text" ? "csv" : "npy"}`), count];
      });
      const paths = sides.map(([path]) => path);
      if (!paths.every(existsSync)) execFileSync(PYTHON, [peerScript("vector-data.py"), name, ...sides.flat()]);
      const flags = [
        ...(kind === "text" ? ["--text", "text"] : ["--metric", kind]),
        "-k",
        `${K}`,
        "--threads",
        `${THREADS}`,
      ];
      return {
        ours: { name: "shardrank", commands: (output) => [[...CLI, "similar", ...paths, ...flags, "-o", output]] },
        peers: [
          {
            name: kind === "text" ? "SciPy" : "FAISS flat",
            commands: (output) => [[PYTHON, peerScript("neighbours.py"), kind, ...paths, `${K}`, `${THREADS}`, output]],
          },
        ],
        check,
      };
    },
  };
}

const fashion = { queries: 10_000, items: 60_000, kind: "euclid" } as const;

export const workloads: Workload[] = [
  search({ ...fashion, name: "fashion", target: { floor: 2, goal: 4 } }),
  // Pixels over 255, which no longer fit a byte.
  search({ ...fashion, name: "fashion-scaled" }),
  search({ name: "gaussian", target: { floor: 0.6, goal: 1 }, queries: 5000, items: 200_000, kind: "cosine" }),
  search({ name: "wordnet", target: { floor: 8, goal: 25 }, queries: 20_000, items: 117_659, kind: "text" }),
];
