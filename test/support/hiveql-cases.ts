import { readdirSync, readFileSync } from "node:fs";
import { join, parse } from "node:path";
import { expect } from "vitest";
import { sql } from "../../services/index.js";
import { CASES, folderWith } from "./files.js";

const FOLDER = join(CASES, "hiveql");
export const TABLES_FOLDER = join(FOLDER, "tables");

export const TABLES = Object.fromEntries(
  readdirSync(TABLES_FOLDER)
    .filter((file) => file.includes("."))
    .map((file) => [parse(file).name, join(TABLES_FOLDER, file)]),
);

export const CASE_NAMES = readdirSync(FOLDER).flatMap((file) => (file.endsWith(".sql") ? parse(file).name : []));

export const scriptOf = (name) =>
  readFileSync(join(FOLDER, `${name}.sql`), "utf8").replace("LOCATION 'tables", `LOCATION '${TABLES_FOLDER}`);

export const jsonLines = (text) =>
  text
    .split("\n")
    .filter(Boolean)
    .map((line) => JSON.parse(line));

const isFraction = (value) => typeof value === "number" && !Number.isInteger(value);

function sorted(rows) {
  const keyOf = (row) => JSON.stringify(Object.values(row).map((value) => (isFraction(value) ? 0 : value)));
  return rows.toSorted((a, b) => keyOf(a).localeCompare(keyOf(b)));
}

/** Runs a case, checks its rows, and returns the bytes of its output. */
export async function checkCase(name, options = {}) {
  const folder = folderWith();
  const output = join(folder, "result.jsonl");
  const script = scriptOf(name);
  await sql(script, { table: TABLES, warehouse: join(folder, "warehouse"), output, ...options });
  const text = readFileSync(output, "utf8");
  const arrange = script.includes("rows: in this order") ? (rows) => rows : sorted;
  const expected = arrange(jsonLines(readFileSync(join(FOLDER, `${name}.expected.jsonl`), "utf8")));
  // Hivemall computes in float32.
  const near = (value) => (isFraction(value) ? expect.closeTo(value, -Math.log10(2e-6 * Math.abs(value))) : value);
  expect(arrange(jsonLines(text)).map(Object.entries)).toEqual(
    expected.map((row) => Object.entries(row).map(([column, value]) => [column, near(value)])),
  );
  return text;
}
