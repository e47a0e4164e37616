import { CLICKS } from "../datasets.js";
import { tabular, top } from "../tabular.js";
import type { Workload } from "../workload.js";

const K = 10;

/** The clicks workload under a filter, or with a computed score. Both read the same in DuckDB's SQL. */
function clicks(name: string, where: string, score = "clicks"): Workload {
  return tabular({
    name,
    target: { floor: 2, goal: 4 },
    data: { name: "clicks.csv", rows: 20e6, columns: CLICKS },
    job: (input) => top(input, { by: "page_id", score, k: K, where }),
    queries: (input) => [
      `SELECT row_number() OVER (PARTITION BY page_id ORDER BY ${score} DESC) AS rank, * FROM '${input}'
       WHERE ${where} QUALIFY rank <= ${K}`,
      `SELECT generate_subscripts(best, 1) AS rank, unnest(best, recursive := true)
       FROM (SELECT max_by(t, ${score}, ${K}) AS best FROM '${input}' t WHERE ${where} GROUP BY page_id)`,
    ],
    compared: "rank, page_id, clicks",
  });
}

export const workloads: Workload[] = [
  clicks("where-number", "clicks < 500000"),
  clicks("where-text", "user_id like 'u1%' and page_id not in ('page1', 'page2', 'page3')"),
  clicks("where-arithmetic", "clicks % 10 <> 0", "clicks * 2 + 1"),
];
