// `npm test` installs, builds, then runs every suite that needs only Redis. Arguments go to vitest.
import { spawnSync } from "node:child_process";
import { installAndBuild } from "./setup.js";

installAndBuild();
const vitest = ["node_modules/vitest/vitest.mjs", "run", "--project", "main", ...process.argv.slice(2)];
process.exitCode = spawnSync(process.execPath, vitest, { stdio: "inherit" }).status ?? 1;
