import { type Contender, PYTHON, peerScript, THREADS } from "./workload.js";

/** Polars and ClickHouse on a grouped top-k by one score, each in the forms that suit it. */
export function otherTopKPeers(input: string, by: string, score: string, k: number): Contender[] {
  const polars = (output: string): string[][] =>
    ["window", "top_k_by"].map((form) => [
      PYTHON,
      peerScript("polars_top.py"),
      `${THREADS}`,
      form,
      input,
      by,
      score,
      `${k}`,
      output,
    ]);
  const limitBy = `SELECT * FROM file('${input}') ORDER BY ${score} DESC LIMIT ${k} BY ${by}`;
  const sortedArray = `SELECT ${by}, -entry.1 AS ${score}, toString(entry.2) AS payload FROM (
    SELECT ${by}, groupArraySorted(${k})((-assumeNotNull(${score}), tuple(*))) AS best FROM file('${input}') GROUP BY ${by}
  ) ARRAY JOIN best AS entry`;
  const clickHouse = (output: string): string[][] =>
    [limitBy, sortedArray].map((best) => [
      process.execPath,
      peerScript("clickhouse.js"),
      `INSERT INTO FUNCTION file('${output}', CSVWithNames)
       SELECT toInt64(row_number() OVER (PARTITION BY ${by} ORDER BY ${score} DESC)) AS rank, * FROM (${best})
       SETTINGS max_threads = ${THREADS}, engine_file_truncate_on_insert = 1`,
    ]);
  return [
    { name: "Polars", commands: polars },
    { name: "ClickHouse", commands: clickHouse },
  ];
}
