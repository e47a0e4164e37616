import { expect, test } from "vitest";
import { Arena, Region } from "./arena.js";
import { allocate, bytes, guards, kernels, release } from "./heap.js";
import { PADDING_BYTES } from "./layout.js";

const SOURCES = {
  allocate(length) {
    const start = allocate(length);
    return [start, () => release(start)];
  },
  arena(length, arena = new Arena()) {
    return [arena.take(length), () => arena.dispose()];
  },
  region(length, region = new Region()) {
    return [region.reserve(length), () => region.dispose()];
  },
};

test.each(Object.entries(SOURCES))("%s pads a buffer, and a store on either side of that is found", (_, take) => {
  for (const length of [0, 13, 3_000_000]) {
    const [start, free] = take(length);
    expect(start % 16).toBe(0);
    bytes.fill(0, start, start + length + PADDING_BYTES);
    free();
    for (const offset of [-1, length + PADDING_BYTES]) {
      const [start, free] = take(length);
      bytes[start + offset] = 0;
      expect(() => guards.verifyAll()).toThrow(`written at offset ${offset}`);
      expect(free).toThrow(`written at offset ${offset}`);
    }
  }
});

test("what a kernel allocates for itself is guarded too, and cannot be freed twice", () => {
  const ranker = kernels.createRanker(0, 1);
  bytes[ranker + guards.lengthAt(ranker)] = 0;
  expect(() => kernels.destroyRanker(ranker)).toThrow("The heap is corrupt");
  expect(() => release(ranker)).toThrow("freed twice");
});

test("an abort says where and why, and a bad length is not taken for a full heap", () => {
  expect(() => kernels.allocateBlock(2 ** 31 - 1)).toThrow(/A kernel aborted at .*tlsf\.ts:\d+: Allocation too large/);
  expect(() => allocate(Number.NaN)).toThrow(RangeError);
});

test("a full heap is reported as that, also from inside a kernel", () => {
  const outOfMemory = expect.objectContaining({ code: "OUT_OF_MEMORY" });
  const held = [allocate(1e9), allocate(1e9)];
  expect(() => allocate(1e9)).toThrow(outOfMemory);
  expect(() => kernels.createMerge(2e7)).toThrow(outOfMemory);
  held.forEach(release);
  expect(() => allocate(2 ** 33)).toThrow(outOfMemory);
});
