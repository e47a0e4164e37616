import { afterAll, expect, test } from "vitest";
import { startRedis } from "../../../loadtest/harness/cluster.js";
import { Keyspace } from "./keyspace.js";

const server = await startRedis();
afterAll(() => server.remove());

const BUDGET = 1000;

async function runningJob(prefix) {
  const keys = new Keyspace(server.client, prefix);
  await keys.run("create", "job", ["digest", "name", "job"]);
  const putAll = (sizes, generation = 0) => {
    const blocks = Object.entries(sizes).map(([name, bytes]) => ({ name, encoded: Buffer.alloc(Number(bytes)) }));
    return keys.putBlocks("job", blocks, [generation, BUDGET, 0]);
  };
  return {
    putAll,
    put: async (name, bytes, generation = 0) => (await putAll({ [name]: bytes }, generation))[0],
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

test("of blocks that come together, those that fit are kept", async () => {
  const { putAll, held } = await runningJob("groups");
  expect(await putAll({ a: 600, b: 600, c: 300 })).toEqual(["stored", "full", "stored"]);
  const { names, bytes } = await held();
  expect([names.sort(), bytes]).toEqual([["a", "c"], 900]);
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
