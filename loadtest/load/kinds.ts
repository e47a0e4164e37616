/** The kinds of job in the mix, each with the DuckDB query that gives the same CSV. */
import { type Job, type JobOptions, similar, sql, top } from "../../services/index.js";

export interface Kind {
  name: string;
  /** The largest input that it is given, where its cost would otherwise drown the other kinds. */
  maxRows?: number;
  start(input: string, options: JobOptions): Job;
  /** Over the table `t`, whose column `id` is the row's position. */
  answer: string;
}

const ranked = (call: string, order: string, most: number): string =>
  `SELECT ${call}() OVER (PARTITION BY page ORDER BY ${order}) AS rank, page, id, score FROM t
   QUALIFY rank <= ${most} ORDER BY page, rank, id`;

const BY_PAGE = { by: "page", select: "page,id,score" };

export const KINDS: Kind[] = [
  {
    name: "top",
    start: (input, options) => top(input, { ...options, ...BY_PAGE, score: "score", k: 5 }),
    answer: ranked("row_number", "score DESC, id", 5),
  },
  {
    name: "tail",
    start: (input, options) => top(input, { ...options, ...BY_PAGE, score: "score", k: -3, ties: "rank" }),
    answer: ranked("rank", "score", 3),
  },
  {
    name: "all",
    maxRows: 50_000,
    start: (input, options) => top(input, { ...options, ...BY_PAGE, order: "score", all: true }),
    answer: ranked("row_number", "score, id", 2 ** 31),
  },
  {
    name: "distinct",
    start: (input, options) =>
      top(input, { ...options, by: "device", per: "page", score: "count(distinct uid) as uv", k: 10 }),
    answer: `SELECT row_number() OVER (PARTITION BY device ORDER BY uv DESC, page) AS rank, *
      FROM (SELECT device, page, count(DISTINCT uid) AS uv FROM t GROUP BY ALL) QUALIFY rank <= 10 ORDER BY device, rank`,
  },
  {
    name: "join",
    maxRows: 50_000,
    start: (input, options) => sql(joinQuery(), { ...options, table: { t: input } }),
    answer: joinQuery(),
  },
  {
    name: "similar",
    maxRows: 1000,
    start: (input, options) => similar(input, { ...options, id: "id", vector: "x,y,z", metric: "dot", k: 3 }),
    answer: `SELECT row_number() OVER (PARTITION BY query_id ORDER BY score DESC, item_id) AS rank, * FROM (
        SELECT q.x * i.x + q.y * i.y + q.z * i.z AS score, q.id AS query_id, i.id AS item_id FROM t q, t i WHERE q.id <> i.id
      ) QUALIFY rank <= 3 ORDER BY query_id, rank`,
  },
];

/** Several stages: an aggregate, a join, another aggregate and a total order. */
function joinQuery(): string {
  return `SELECT t.device, count(*) AS winners
    FROM t JOIN (SELECT page, max(score) AS best FROM t GROUP BY page) b ON t.page = b.page AND t.score = b.best
    GROUP BY t.device ORDER BY t.device`;
}
