/** Files from Apache's parquet-testing, by Impala, parquet-mr and Arrow. */
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { askDuckDb } from "../../../test/support/duckdb.js";
import { DATA } from "../../../test/support/files.js";
import { duckDbCells, mutated, scanParquet, seeded } from "../../../test/support/parquet.js";

const FOLDER = join(DATA, "parquet");
const NAMES = readdirSync(FOLDER).filter((name) => name.endsWith(".parquet"));

test.each(NAMES)("%s reads as DuckDB reads it, or as its CSV says", async (name) => {
  const path = join(FOLDER, name);
  const csv = path.replace(/\.parquet$/, "_expect.csv");
  const expected = existsSync(csv)
    ? await askDuckDb(`FROM read_csv('${csv}', all_varchar = true, header = true)`)
    : await duckDbCells(path);
  expect(expected.length).toBeGreaterThan(0);
  expect((await scanParquet(readFileSync(path))).rows).toEqual(expected);
});

test("mutants of the small files are read or refused", async () => {
  const next = seeded(1);
  for (const data of NAMES.map((name) => readFileSync(join(FOLDER, name))).filter(({ length }) => length < 5000)) {
    for (let mutant = 0; mutant < 200; mutant++) {
      await scanParquet(mutated(data, next)).catch((error) =>
        error.name === "InputError" ? undefined : Promise.reject(error),
      );
    }
  }
});
