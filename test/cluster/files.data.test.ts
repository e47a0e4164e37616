import { readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { connect } from "../../services/index.js";
import { sharedCluster } from "../support/cluster.js";
import { checkFileCase, FILE_CASES } from "../support/file-cases.js";
import { folderWith } from "../support/files.js";
import { checkLateCell, LATE_CELLS, lateFile } from "../support/late-cells.js";

describe.each([
  ["read in place", {}],
  ["streamed", { dataRoots: [] }],
])("%s", (where, settings) => {
  const running = sharedCluster({ mappers: 1, reducers: 1, ...settings });

  test.each(FILE_CASES)("%s", (name) => checkFileCase(name, { cluster: running().url, splitSize: 64 }));

  test.each(Object.keys(LATE_CELLS))("%s counts wherever it is", (name) =>
    checkLateCell(name, 0.9, { cluster: running().url, splitSize: "200KB" }),
  );

  test.each(["7.0 among integers", "a day that settles the dates", "an indented object"])(
    "a detached job is planned again for %s",
    async (name) => {
      const { sql, jobs } = connect(running().url);
      const [, , query, expected] = LATE_CELLS[name];
      const { id } = await sql(query, { table: { t: lateFile(name) }, detach: true });
      expect(Object.values((await jobs.result(id)).rows[0]).map(String)).toEqual([expected]);
    },
  );

  test.runIf(where === "read in place")("a job from the HTTP API is planned again under its own id", async () => {
    const output = join(folderWith(), "best.csv");
    const top = { input: lateFile("thousands that a fraction settles"), score: "x", select: "id", k: 1 };
    const request = {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ top, output, outputHeader: false }),
    };
    const { id } = await (await fetch(`${running().url}/v1/jobs`, request)).json();
    await connect(running().url).jobs.wait(id);
    expect(readFileSync(output, "utf8")).toBe("1,0\n");
  });
});
