import { spawn } from "node:child_process";
import { once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { isRedisContained, startRedis } from "../../loadtest/harness/redis.js";
import { connect } from "../../services/index.js";
import { CLI, cli } from "../support/cli.js";
import { waitFor } from "../support/cluster.js";
import { folderWith } from "../support/files.js";

async function redisWith(...args) {
  const redis = await startRedis({ args });
  onTestFinished(() => redis.remove());
  return redis;
}

const refusal = (text) => ({ status: 2, stderr: expect.stringContaining(text) });
const loopback = ["--listen", "127.0.0.1:0"];

test("a service refuses to listen beyond loopback without a token", async () => {
  const env = { SHARDRANK_TOKEN: "", SHARDRANK_LISTEN: "0.0.0.0:0", SHARDRANK_REDIS: (await redisWith()).url };
  expect(await cli(["mapper"], { env })).toMatchObject(refusal("SHARDRANK_TOKEN"));
});

test("a service refuses a Redis that evicts, and a budget that would fill it", async () => {
  const redis = await redisWith("--maxmemory-policy", "allkeys-lru", "--maxmemory", "64mb");
  expect(await cli(["reducer", "--redis", redis.url])).toMatchObject(refusal("noeviction"));
  await redis.client.config("SET", "maxmemory-policy", "noeviction");
  const args = ["coordinator", ...loopback, "--redis", redis.url, "--shuffle-budget", "60MB"];
  expect(await cli(args)).toMatchObject(refusal("maxmemory"));
});

test("a wrong password is refused, and not repeated", async () => {
  const { port } = await redisWith("--requirepass", "right");
  const ended = await cli(["coordinator", ...loopback, "--redis", `redis://:hunter2@127.0.0.1:${port}`]);
  expect(ended).toMatchObject(refusal("password"));
  expect(ended.stderr).not.toContain("hunter2");
});

test("cluster up serves the current folder, replaces a worker that dies, and leaves no process", async () => {
  const cwd = folderWith({ "t.csv": "g,s\na,1\na,2\n" });
  const redis = isRedisContained ? ["--redis", (await redisWith()).url] : [];
  const args = [CLI, "cluster", "up", ...loopback, "--mappers", "1", "--reducers", "1", "--threads", "1", ...redis];
  const child = spawn(process.execPath, args, { cwd });
  onTestFinished(() => void child.kill());
  const printed = { stdout: "", stderr: "" };
  for (const name of ["stdout", "stderr"]) child[name].on("data", (data) => (printed[name] += data));
  const [url] = await waitFor("the cluster", () => printed.stdout.match(/http:[/\d.:]+\d/));
  const services = () => printed.stderr.match(/^\{.*"listening"\}$/gm)?.map((line) => JSON.parse(line)) ?? [];

  await waitFor("its logs", () => services().length === 3);
  process.kill(services().find(({ service }) => service === "mapper").pid, "SIGKILL");
  const { rows } = await connect(url).top(`${cwd}/t.csv`, { by: "g", score: "s", k: 1 });
  expect(rows).toEqual([{ rank: 1, g: "a", s: 2 }]);
  expect(printed.stderr).toContain('"streamedTables":0');

  child.kill("SIGTERM");
  expect(await once(child, "close")).toEqual([0, null]);
  expect(services()).toHaveLength(4);
  for (const { pid } of services()) expect(() => process.kill(pid, 0)).toThrow("ESRCH");
  expect(await cli(["jobs", "list", "--cluster", url])).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("Cannot reach"),
  });
});
