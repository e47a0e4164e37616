import fc from "fast-check";
import { expect, test } from "vitest";
import { ReadAhead } from "./read-ahead.js";

const DATA = Buffer.alloc(40e6, Buffer.from(Array.from({ length: 251 }, (_, index) => index)));

function counted(failFrom = Infinity) {
  const requests = [];
  const reader = new ReadAhead(DATA.length, async (start, end) => {
    requests.push(end - start);
    if (start >= failFrom) throw new Error("unreachable");
    return DATA.subarray(start, end);
  });
  return { reader, requests };
}

test("a scan in small reads makes few requests, and fetches each byte once", async () => {
  const { reader, requests } = counted();
  const into = Buffer.alloc(200_000);
  for (let offset = 0; offset < DATA.length; ) offset += await reader.read(into, offset);
  expect(requests.length).toBeLessThan(20);
  expect(requests.reduce((a, b) => a + b)).toBe(DATA.length);
});

test("a jump fetches only what is asked for", async () => {
  const { reader, requests } = counted();
  for (const offset of [30e6, 1e6, 20e6]) await reader.read(Buffer.alloc(100_000), offset);
  expect(requests).toEqual([100_000, 100_000, 100_000]);
});

test("a failure ahead is reported only to the read that needs those bytes", async () => {
  const { reader } = counted(200_000);
  const into = Buffer.alloc(100_000);
  await reader.read(into, 0);
  await reader.read(into, 100_000);
  await expect(reader.read(into, 200_000)).rejects.toThrow("unreachable");
});

test("any reads, even at the same time, get the right bytes", async () => {
  const step = fc.tuple(fc.oneof(fc.constant(0), fc.integer({ min: -5e6, max: 20e6 })), fc.nat(600_000));
  const property = fc.asyncProperty(fc.array(step, { maxLength: 12 }), async (steps) => {
    const { reader } = counted();
    let next = 0;
    const reads = steps.map(async ([jump, length]) => {
      const offset = Math.max(0, next + jump);
      next = offset + length;
      const into = Buffer.alloc(length);
      const count = await reader.read(into, offset);
      return into.subarray(0, count).equals(DATA.subarray(offset, offset + length));
    });
    return (await Promise.all(reads)).every(Boolean);
  });
  await fc.assert(property, { seed: 1, numRuns: 60 });
});
