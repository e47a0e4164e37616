import { afterAll, expect, test } from "vitest";
import { startRedis } from "../../../loadtest/harness/cluster.js";
import { Keyspace } from "./keyspace.js";

const server = await startRedis();
afterAll(() => server.remove());

const BUDGET = 1000;

async function runningJob(prefix) {
  const keys = new Keyspace(server.client, prefix);
  await keys.run("create", "job", ["digest", "name", "job"]);
  return {
    put: (name, bytes, generation = 0) => keys.putBlock("job", name, Buffer.alloc(bytes), [generation, BUDGET, 0]),
    held: async () => ({
      names: await server.client.hkeys(keys.jobKey("job", "blocks")),
      bytes: Number(await server.client.hget(keys.key("totals"), "heldBytes")),
    }),
  };
}

test("a block counts once however often it is sent, and one that is refused leaves nothing", async () => {
  const { put, held } = await runningJob("repeats");
  expect(await put("a", 600)).toBe("stored");
  expect(await put("a", 600)).toBe("stored");
  expect(await put("b", 600)).toBe("full");
  expect(await put("c", 100, 1)).toBe("stale");
  expect(await held()).toEqual({ names: ["a"], bytes: 600 });
});

test("a full Redis says so, and one that has forgotten its scripts still counts each block", async () => {
  const { put, held } = await runningJob("troubles");
  await server.client.config("SET", "maxmemory", 1);
  await expect(put("a", 100)).rejects.toMatchObject({ code: "REDIS_FULL" });
  await server.client.config("SET", "maxmemory", 0);
  await server.client.script("FLUSH");
  expect(await put("b", 100)).toBe("stored");
  expect(await held()).toEqual({ names: ["b"], bytes: 100 });
});
