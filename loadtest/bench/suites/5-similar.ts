/** Needs a Python with NumPy, SciPy and FAISS (`PYTHON`, or python3), and Debian's dataset-fashion-mnist and wordnet-base. */
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { join } from "node:path";
import { askDuckDb } from "../datasets.js";
import { DATA_FOLDER, PYTHON, peerScript, THREADS, type Workload } from "../workload.js";

interface Search extends Pick<Workload, "name" | "target"> {
  /** A data set that peers/vector-data.py knows. By default, the workload's name. */
  data?: string;
  queries: number;
  items: number;
  metric: string;
  k?: number;
  /** As peers/neighbours.py names it. */
  peer?: string;
}

/** The peers compute in float32, so they may swap items that nearly tie. The score at each rank must still agree. */
async function check(ours: string, peers: string): Promise<void> {
  const [[differing]] = await askDuckDb(`
    SELECT count(*) FROM '${ours}' a FULL JOIN '${peers}' b USING (query_id, rank)
    WHERE NOT coalesce(abs(a.score - b.score) <= 1e-5 + 1e-3 * abs(a.score), false)`);
  if (Number(differing) > 0) throw new Error(`${differing} scores differ between ${ours} and ${peers}`);
}

function search({
  name,
  target,
  data = name,
  queries,
  items,
  metric,
  k: wanted = 10,
  peer = "FAISS flat",
}: Search): Workload {
  const isText = data === "wordnet";
  return {
    name,
    target,
    async prepare(scale) {
      // FAISS pads its answer if there are fewer items than k.
      const k = Math.min(wanted, Math.floor(items * scale));
      const sides = Object.entries({ queries, items }).map(([side, rows]) => {
        const count = String(Math.ceil(rows * scale));
        return [join(DATA_FOLDER, `${count}-${data}-${side}.${isText ? "csv" : "npy"}`), count];
      });
      const inputs = sides.map(([path]) => path);
      if (!inputs.every(existsSync)) execFileSync(PYTHON, [peerScript("vector-data.py"), data, ...sides.flat()]);
      const command = [PYTHON, peerScript("neighbours.py"), peer, metric, ...inputs, `${k}`, `${THREADS}`];
      return {
        ours: { command: "similar", inputs, options: { ...(isText && { text: "text" }), metric, k } },
        peers: [{ name: peer, commands: (output) => [[...command, output]] }],
        check,
      };
    },
  };
}

const fashion = { queries: 10_000, items: 60_000, metric: "euclid" };
const wordnet = { data: "wordnet", items: 117_659, peer: "SciPy" };
const few = { queries: 2000, items: 100_000 };

export const workloads: Workload[] = [
  search({ ...fashion, name: "fashion", target: { floor: 2, goal: 4 } }),
  search({ name: "gaussian", target: { floor: 0.6, goal: 1 }, queries: 5000, items: 200_000, metric: "cosine" }),
  search({ name: "wordnet", target: { floor: 8, goal: 25 }, queries: 20_000, ...wordnet, metric: "cosine" }),
  // Pixels over 255, which no longer fit a byte.
  search({ ...fashion, name: "similar-scaled", data: "fashion-scaled" }),
  search({ ...fashion, name: "similar-k1000", data: "fashion", queries: 2000, k: 1000 }),
  search({ ...few, name: "similar-dot", data: "clusters", queries: 5000, metric: "dot" }),
  search({ ...few, name: "similar-angular", data: "clusters", queries: 5000, metric: "angular" }),
  search({ ...few, name: "similar-one-query", data: "clusters", queries: 1, items: 400_000, metric: "cosine" }),
  search({ ...few, name: "similar-manhattan", data: "gaussian", metric: "manhattan" }),
  search({ ...few, name: "similar-hamming", data: "bits", queries: 5000, metric: "hamming" }),
  search({ ...few, name: "similar-jaccard", data: "bits", metric: "jaccard", peer: "NumPy" }),
  search({
    name: "similar-points",
    data: "points",
    queries: 100_000,
    items: 1e6,
    metric: "euclid",
    peer: "SciPy k-d tree",
  }),
  search({ name: "similar-text-jaccard", queries: 5000, ...wordnet, metric: "jaccard" }),
];
