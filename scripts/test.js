// `npm test` installs, builds, then runs every suite that needs only Redis. Arguments go to vitest.
import { spawnSync } from "node:child_process";
import { provideRedis } from "./provide-redis.js";
import { installAndBuild } from "./setup.js";

installAndBuild();
const env = { ...process.env, ...(await provideRedis()) };
const vitest = ["node_modules/vitest/vitest.mjs", "run", "--project", "main", ...process.argv.slice(2)];
process.exitCode = spawnSync(process.execPath, vitest, { stdio: "inherit", env }).status ?? 1;
