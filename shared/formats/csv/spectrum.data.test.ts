import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { DATA } from "../../../test/support/files.js";
import { readTable } from "../../../test/support/read-table.js";

const SPECTRUM = join(DATA, "csv-spectrum");

test.each(readdirSync(join(SPECTRUM, "csvs")))(
  "csv-spectrum's %s reads as its JSON, split at any offset",
  async (name) => {
    const text = readFileSync(join(SPECTRUM, "csvs", name));
    const expected = JSON.parse(readFileSync(join(SPECTRUM, "json", name.replace(".csv", ".json")), "utf8"));
    for (let splitAt = 0; splitAt <= text.length; splitAt++) {
      const { names, rows } = await readTable(text, name, { splitAt });
      expect(rows.map((cells) => Object.fromEntries(cells.map((cell, index) => [names[index], cell])))).toEqual(
        expected,
      );
    }
  },
);
