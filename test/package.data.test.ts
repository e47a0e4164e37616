/** Installs the package as its users do, outside the checkout. `SHARDRANK_OTHER_NODE` names a second Node.js to run it on. */
import { execFileSync } from "node:child_process";
import { join, resolve } from "node:path";
import { expect, test } from "vitest";
import { folderWith } from "./support/files.js";

const PROGRAM = `import { type JobReport, similar, sql, top } from "shardrank";

const visits = [{ page: "a", seconds: 1, at: [0, 1] }, { page: "b", seconds: 2, at: [1, 1] }];
const best = await top<{ page: string }>(visits, { score: "seconds", k: 1 });
const report: JobReport | undefined = best.report;
const nearest = await similar(visits, { vector: "at", id: "page", metric: "euclid", k: 1 });
const counted = await sql("SELECT count(*) AS n FROM visits", { table: { visits } });
console.log(best.rows[0].page, report?.rowsRead, nearest.rows[0].item_id, counted.rows[0].n);
// @ts-expect-error: there is no such rule
export const wrong = () => top(visits, { score: "seconds", ties: "best" });
`;

const run = (cwd, command, ...args) =>
  execFileSync(command, args, { cwd, encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] });

test("a tarball packed from a git URL installs, type-checks and runs", { timeout: 300_000 }, () => {
  const large = `g,s\n${Array.from({ length: 1e6 }, (_, row) => `g${row % 2},${row}\n`).join("")}`;
  const project = folderWith({ "package.json": '{ "type": "module" }', "main.ts": PROGRAM, "large.csv": large });
  const tarball = run(project, "npm", "pack", "--silent", "--prefer-offline", `git+file://${process.cwd()}`)
    .trim()
    .split("\n")
    .at(-1);
  run(project, "npm", "install", "--prefer-offline", `./${tarball}`, "@types/node@20");
  run(
    project,
    resolve("node_modules/.bin/tsc"),
    "main.ts",
    "--strict",
    "--module",
    "nodenext",
    "--target",
    "es2023",
    "--types",
    "node",
  );
  for (const node of [process.execPath, process.env.SHARDRANK_OTHER_NODE].filter(Boolean)) {
    expect(run(project, node, "main.js")).toBe("b 2 b 2\n");
    const args = ["top", "large.csv", "--by", "g", "--score", "s", "-k", "1"];
    expect(run(project, node, join("node_modules", ".bin", "shardrank"), ...args)).toBe(
      "rank,g,s\n1,g0,999998\n1,g1,999999\n",
    );
  }
});
