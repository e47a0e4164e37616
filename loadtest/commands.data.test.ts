import { expect, test } from "vitest";
import { run } from "../test/support/containers.js";

/** Its output, also if it fails, so that a failed expectation shows what went wrong. */
const command = (script, ...args) =>
  run(process.execPath, ["--import=tsx", `loadtest/${script}/main.ts`, ...args]).catch((failure) => failure);

test("a short load test finds every job right", async () => {
  const { code = 0, stdout, stderr } = await command("load", "--jobs=20", "--concurrency=10");
  expect(code, stdout + stderr).toBe(0);
  expect(stdout).toContain("20 jobs: 20 right");
});

test("jobs on separate hosts outlast every cut link", { timeout: 320_000 }, async () => {
  const { code = 0, stdout, stderr } = await command("chaos", "--only=network");
  expect(code, stdout + stderr).toBe(0);
  expect(stdout.match(/\| yes \| right \|/g)).toHaveLength(4);
});
