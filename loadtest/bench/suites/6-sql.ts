import { askDuckDb, CLICKS, type Dataset, generate, uniform } from "../datasets.js";
import { tabular } from "../tabular.js";
import { CLI, type Contender, THREADS, type Workload } from "../workload.js";

const clicks: Dataset = { name: "clicks.csv", rows: 20e6, columns: CLICKS };

const DIMENSIONS = 64;
const component = (stream: number): string => `${uniform(stream, 2000)} / 1000 - 1`;
const vectors = (name: string, rows: number, firstStream: number): Dataset => ({
  name,
  rows,
  columns: `i AS id, [${Array.from({ length: DIMENSIONS }, (_, place) => component(firstStream + place))}] AS v`,
  options: "FORMAT parquet",
});

const ORDERED = "ORDER BY clicks DESC, user_id, page_id";

const contender = (name: string, args: string[]): Contender => ({
  name,
  commands: (output) => [[...CLI, ...args, "--threads", `${THREADS}`, "-o", output]],
});

/** A query beside the same job in flags, which it should trail by little more than the parser's load. */
function besideFlags(name: string, tables: Record<string, Dataset>, query: string, flags: string[]): Workload {
  const [command, ...options] = flags;
  return {
    name,
    async prepare(scale) {
      const paths: string[] = [];
      for (const data of Object.values(tables)) paths.push(await generate(data, scale));
      const bindings = Object.keys(tables).flatMap((table, index) => ["--table", `${table}=${paths[index]}`]);
      return {
        ours: contender("shardrank sql", ["sql", "-e", query, ...bindings]),
        peers: [contender(`shardrank ${command}`, [command, ...paths, ...options])],
        async check(...outputs) {
          const digests = outputs.map((output) => askDuckDb(`SELECT count(*), sum(hash(t)) FROM '${output}' t`));
          const [ours, theirs] = (await Promise.all(digests)).map(String);
          if (ours !== theirs) throw new Error(`${name}: the results differ (${ours} against ${theirs})`);
        },
      };
    },
  };
}

const topFlags = ["top", "--by", "page_id", "--score", "clicks", "-k", "10"];

export const workloads: Workload[] = [
  tabular({
    name: "sql-order-by",
    target: { floor: 1, goal: 2 },
    data: { ...clicks, rows: 10e6 },
    args: (input) => ["sql", "--table", `t=${input}`, "-e", `SELECT * FROM t ${ORDERED}`],
    queries: (input) => [`SELECT * FROM '${input}' ${ORDERED}`],
    compared: "page_id, user_id, clicks",
  }),
  besideFlags(
    "sql-each-top-k",
    { t: clicks },
    `SELECT each_top_k(10, page_id, clicks, page_id, user_id) AS (rank, clicks, page_id, user_id)
     FROM (SELECT * FROM t CLUSTER BY page_id) c`,
    [...topFlags, "--ties", "each_top_k", "--select", "clicks, page_id, user_id"],
  ),
  besideFlags(
    "sql-window",
    { t: clicks },
    `SELECT * FROM (SELECT row_number() OVER (PARTITION BY page_id ORDER BY clicks DESC) AS rank, * FROM t) r
     WHERE rank <= 10`,
    topFlags,
  ),
  besideFlags(
    "sql-similarity",
    { q: vectors("sql-queries.parquet", 10e3, 100), t: vectors("sql-items.parquet", 100e3, 200) },
    `SELECT each_top_k(10, q.id, cosine_similarity(q.v, t.v), q.id, t.id) AS (rank, score, query_id, item_id)
     FROM q CROSS JOIN t`,
    ["similar", "--id", "id", "--vector", "v", "-k", "10"],
  ),
];
