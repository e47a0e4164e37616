/** Workloads that read one table, beside DuckDB. */

import { askDuckDb, type Dataset, generate } from "./datasets.js";
import { otherTopKPeers } from "./other-peers.js";
import { type Contender, type Job, type Prepared, peerScript, THREADS, type Workload } from "./workload.js";

export interface Tabular extends Pick<Workload, "name" | "target" | "extension"> {
  data: Dataset;
  job(input: string): Job;
  queries(input: string): string[];
  /** The columns that must agree. Peers break ties as they like, so payload is left out. */
  compared: string;
  otherPeers?(input: string): Contender[];
}

/** Equivalent queries, of which the quickest counts. */
export const duckDb = (queries: readonly string[]): Contender => ({
  name: "DuckDB",
  commands: (output) =>
    queries.map((query) => [process.execPath, peerScript("duckdb.js"), `${THREADS}`, `COPY (${query}) TO '${output}'`]),
});

/** Checks that two outputs have the same rows, in any order, as far as the expressions `compared` tell. */
export const sameRows =
  (name: string, compared: string): Prepared["check"] =>
  async (...outputs) => {
    const digests = outputs.map((output) => askDuckDb(`SELECT count(*), sum(hash(${compared})) FROM '${output}' t`));
    const [ours, theirs] = (await Promise.all(digests)).map(String);
    if (ours !== theirs) throw new Error(`${name}: the results differ (${ours} against ${theirs})`);
  };

export function tabular({ data, job, queries, compared, otherPeers, ...rest }: Tabular): Workload {
  return {
    ...rest,
    async prepare(scale) {
      const input = await generate(data, scale);
      return {
        ours: job(input),
        peers: [duckDb(queries(input)), ...(otherPeers?.(input) ?? [])],
        check: sameRows(rest.name, compared),
      };
    },
  };
}

export const top = (input: string, options: Job["options"]): Job => ({ command: "top", inputs: [input], options });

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
    job: (input) => top(input, { by, order: descending, k, ties: ties ?? "row_number" }),
    queries: (input) => (ties ? [window] : [window, maxBy]).map((query) => query(input + glob)),
    compared: `rank, ${by}, ${order}`,
    otherPeers: (input) => (order.length === 1 && !ties ? otherTopKPeers(input, by, order[0], k) : []),
  });
}
