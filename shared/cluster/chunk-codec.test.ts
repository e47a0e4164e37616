import { expect, test } from "vitest";
import { decodeBlock } from "../formats/block-codec.js";
import { noCounts } from "../model/task.js";
import { ChunkEncoder, splitChunk } from "./chunk-codec.js";

const blockOf = (line) => ({ rows: 1, keys: Buffer.of(7), lines: Buffer.from(`${line}\n`) });
const chunkOf = (blocks) => ({
  blocks: blocks.map((block) => ({ piece: 0, block })),
  counts: noCounts(),
  isLast: true,
});

test("one encoder gives each chunk its own blocks, whether they grow or shrink", () => {
  const encoder = new ChunkEncoder();
  for (const lines of [["a"], ["b".repeat(5000), "c", "d".repeat(50_000)], [], ["e"]]) {
    const { header, blocks } = splitChunk(encoder.encode(chunkOf(lines.map(blockOf))));
    expect(header.pieces).toHaveLength(lines.length);
    expect(blocks.map((block) => decodeBlock(block, ""))).toEqual(lines.map(blockOf));
  }
});

test("a chunk that is cut short, or padded, is refused", () => {
  const body = new ChunkEncoder().encode(chunkOf([blockOf("a")]));
  for (const broken of [Buffer.alloc(0), body.subarray(0, -1), Buffer.concat([body, Buffer.alloc(4)])]) {
    expect(() => splitChunk(broken)).toThrow("wrong length");
  }
});
