/** Large files in which one odd cell, far past any sample, decides how the rest is read. */
import { expect } from "vitest";
import { sql } from "../../services/index.js";
import { fileWith } from "./files.js";
import { written } from "./results.js";

const ROWS = 40_000;

const csv = (cell, delimiter = ",") => ({ header: `id${delimiter}x\n`, row: (id) => `${id}${delimiter}${cell(id)}\n` });
const json = (cell) => ({ name: "t.jsonl", header: "", row: (id) => `{"id":${id},"x":${cell(id)}}\n` });

const distinct = "select count(distinct x) from t";
const best = "select id from t order by x desc, id limit 1";

/** Each is a file, its odd row, a query, and its only line or else its error. */
export const LATE_CELLS = {
  "7.0 among integers": [csv((id) => id % 10), "0,7.0", distinct, "10"],
  "a code among integers": [csv((id) => id % 10), "0,07", distinct, "11"],
  "a word among keys": [csv((id) => (id % 2 ? "1" : "1.0")), "0,one", distinct, "3"],
  "1.10 beside 1.1": [csv((id) => `1.${id % 10}`), "0,1.10", distinct, /"1.1" and "1.10"/],
  "NA among numbers": [csv((id) => id % 10), "0,NA", "select count(x) from t", `${ROWS}`],
  "a word that makes NA text": [csv((id) => (id % 2 ? "NA" : 1)), "0,DE", "select count(x) from t", `${ROWS + 1}`],
  "a word among scores": [csv((id) => id), "0,oops", best, /holds "oops", not a number/],
  "thousands that a fraction settles": [csv(() => '"1,234"'), '0,"1,234.5"', best, "0"],
  "a decimal comma": [csv(() => "1.200", ";"), "0;2,5", best, "1"],
  "a day that settles the dates": [csv((id) => (id > 1 ? "01/02/2024" : "01/03/2024")), "0,25/01/2024", best, "1"],
  "another zone": [json(() => '"2024-03-01T10:00:00Z"'), '{"id":0,"x":"2024-03-01T09:00:00-05:00"}', best, "0"],
  "a new key": [json((id) => id), '{"id":0,"y":1}', "select sum(y) from t", "1"],
  "an indented object": [json((id) => id), '{"id":0,"x":\n  99999\n}', best, "0"],
  "the header again": [csv((id) => id), "\ufeffid,x\r", "select count(*) from t", `${ROWS}`],
  "a trailing comma": [csv((id) => id), "0,99999,", best, "0"],
  "an escaped quote": [csv(() => "a"), '0,"27\\" screen"', "select x from t where id = 0", '"27"" screen"'],
  "a quote and a comma": [csv(() => "a"), '0,"a\\",b"', "select x from t where id = 0", '"a"",b"'],
  "a short row": [csv((id) => id), "0", best, /--pad-rows/],
  "quotes around rows": [{ ...csv(() => "a", "\t"), name: "t.tsv" }, '0\t"a\n0\tb"', distinct, /--no-quotes/],
};

export function lateFile(name, place = 0.9) {
  const [{ name: file, header, row }, odd] = LATE_CELLS[name];
  const rows = Array.from({ length: ROWS }, (_, index) => row(index + 1));
  return fileWith(header + rows.toSpliced(Math.floor(place * ROWS), 0, `${odd}\n`).join(""), file);
}

export async function checkLateCell(name, place, options) {
  const [, , query, expected] = LATE_CELLS[name];
  const outcome = await written(sql, query, { table: { t: lateFile(name, place) }, ...options }).then(
    (text) => text.split("\n")[1],
    (error) => `${error.message} ${error.hint}`,
  );
  expect(outcome).toEqual(typeof expected === "string" ? expected : expect.stringMatching(expected));
}
