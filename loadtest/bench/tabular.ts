/** Workloads that read one table, beside DuckDB. */

import { askDuckDb, type Dataset, generate } from "./datasets.js";
import { otherTopKPeers } from "./other-peers.js";
import { CLI, type Contender, peerScript, THREADS, type Workload } from "./workload.js";

export interface Tabular extends Pick<Workload, "name" | "target" | "extension"> {
  data: Dataset;
  /** Our command line, without the output and the threads. */
  args(input: string): string[];
  /** Equivalent queries, of which DuckDB's quickest counts. */
  queries(input: string): string[];
  /** The columns that must agree. Peers break ties as they like, so payload is left out. */
  compared: string;
  otherPeers?(input: string): Contender[];
}

export function tabular({ data, args, queries, compared, otherPeers, ...rest }: Tabular): Workload {
  return {
    ...rest,
    async prepare(scale) {
      const input = await generate(data, scale);
      const duckDb = (output: string): string[][] =>
        queries(input).map((query) => [
          process.execPath,
          peerScript("duckdb.js"),
          `${THREADS}`,
          `COPY (${query}) TO '${output}'`,
        ]);
      return {
        ours: {
          name: "shardrank",
          commands: (output) => [[...CLI, ...args(input), "--threads", `${THREADS}`, "-o", output]],
        },
        peers: [{ name: "DuckDB", commands: duckDb }, ...(otherPeers?.(input) ?? [])],
        async check(...outputs) {
          const digests = outputs.map((output) =>
            askDuckDb(`SELECT count(*), sum(hash(${compared})) FROM '${output}'`),
          );
          const [ours, theirs] = (await Promise.all(digests)).map(String);
          if (ours !== theirs) throw new Error(`${rest.name}: the results differ (${ours} against ${theirs})`);
        },
      };
    },
  };
}

export interface TopK extends Pick<Tabular, "name" | "target" | "extension" | "data"> {
  by: string;
  /** Columns, highest first. */
  order: string[];
  k: number;
  ties?: "rank" | "dense_rank";
  /** A pattern below the data set's path, if that is a folder. */
  glob?: string;
}

/** A grouped top-k. DuckDB gets both its window form and its `max_by` form, and need not sort its result. */
export function topK({ by, order, k, ties, glob = "", ...rest }: TopK): Workload {
  const descending = order.map((column) => `${column} desc`).join(", ");
  const window = (source: string): string =>
    `SELECT ${ties ?? "row_number"}() OVER (PARTITION BY ${by} ORDER BY ${descending}) AS rank, * FROM '${source}' QUALIFY rank <= ${k}`;
  const maxBy = (source: string): string =>
    `SELECT generate_subscripts(best, 1) AS rank, unnest(best, recursive := true)
     FROM (SELECT max_by(t, (${order}), ${k}) AS best FROM '${source}' t GROUP BY ${by})`;
  return tabular({
    ...rest,
    args: (input) => ["top", input, "--by", by, "--order", descending, "-k", `${k}`, "--ties", ties ?? "row_number"],
    queries: (input) => (ties ? [window] : [window, maxBy]).map((query) => query(input + glob)),
    compared: `rank, ${by}, ${order}`,
    otherPeers: (input) => (order.length === 1 && !ties ? otherTopKPeers(input, by, order[0], k) : []),
  });
}
