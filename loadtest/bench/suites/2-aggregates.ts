import { CLICKS, type Dataset, uniform, zipf } from "../datasets.js";
import { tabular, top } from "../tabular.js";
import type { Workload } from "../workload.js";

const visits: Dataset = {
  name: "visits.csv",
  rows: 20e6,
  columns: `'model-' || ${zipf(1, 100)} AS device, 'page' || ${zipf(2, 10_000)} AS page_id, 'u' || ${uniform(3, 1e6)} AS user_id`,
};
const clicks: Dataset = { name: "clicks.csv", rows: 20e6, columns: CLICKS };
const fewerClicks: Dataset = { ...clicks, rows: 10e6 };

/** The ten best aggregates of each `by`, or of all. DuckDB gets its window form and its `max_by` form. */
function topAggregates(name: string, data: Dataset, by: string | undefined, per: string, score: string): Workload {
  const keys = by ? `${by}, ${per}` : per;
  return tabular({
    name,
    data,
    target: { floor: 1.5, goal: 3 },
    job: (input) => top(input, { ...(by && { by }), per, score: `${score} as n` }),
    queries(input) {
      const groups = `(SELECT ${keys}, ${score} AS n FROM '${input}' GROUP BY ALL) t`;
      if (!by)
        return [`SELECT row_number() OVER (ORDER BY n DESC) AS rank, * FROM (FROM ${groups} ORDER BY n DESC LIMIT 10)`];
      return [
        `SELECT row_number() OVER (PARTITION BY ${by} ORDER BY n DESC) AS rank, * FROM ${groups} QUALIFY rank <= 10`,
        `SELECT generate_subscripts(best, 1) AS rank, unnest(best, recursive := true)
         FROM (SELECT max_by(t, n, 10) AS best FROM ${groups} GROUP BY ${by})`,
      ];
    },
    compared: by ? `rank, ${by}, n` : "rank, n",
  });
}

/** Every row with its number. DuckDB need not sort its result. */
function rankAll(name: string, by?: string): Workload {
  const window = `${by ? `PARTITION BY ${by}` : ""} ORDER BY clicks DESC`;
  return tabular({
    name,
    data: fewerClicks,
    target: { floor: 1, goal: 2 },
    job: (input) => top(input, { ...(by && { by }), score: "clicks", all: true }),
    queries: (input) => [
      `SELECT row_number() OVER (${window}) AS rank, * FROM '${input}'`,
      ...(by ? [] : [`SELECT row_number() OVER () AS rank, * FROM (FROM '${input}' ORDER BY clicks DESC)`]),
    ],
    compared: by ? `rank, ${by}, clicks` : "rank, clicks",
  });
}

export const workloads: Workload[] = [
  topAggregates("count", visits, "device", "page_id", "count(*)"),
  topAggregates("count-many-groups", clicks, "page_id", "user_id", "count(*)"),
  topAggregates("count-distinct", visits, "device", "page_id", "count(distinct user_id)"),
  topAggregates("count-distinct-global", clicks, undefined, "page_id", "count(distinct user_id)"),
  rankAll("all", "page_id"),
  rankAll("total-sort"),
];
