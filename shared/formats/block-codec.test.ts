import { expect, test } from "vitest";
import { decodeBlock, encodeBlock } from "./block-codec.js";

const block = { rows: 1, keys: Buffer.from([1, 0, 0, 3, 7]), lines: Buffer.from("a,1\n") };

test("a block of format 1 reads back", () => {
  const stored =
    "de0005a776657273696f6e01a8636865636b73756dce46f87b5ea4726f777301a46b657973c4050100000307a56c696e6573c404612c310a";
  expect(decodeBlock(Buffer.from(stored, "hex"), "b")).toEqual(block);
  expect(decodeBlock(encodeBlock(block), "b")).toEqual(block);
});

test("any changed byte, and any cut, is noticed", () => {
  const stored = Buffer.from(encodeBlock(block));
  for (let at = 0; at < stored.length; at++) {
    const changed = Buffer.from(stored);
    changed[at] ^= 0x10;
    for (const damaged of [changed, stored.subarray(0, at)]) {
      expect(() => decodeBlock(damaged, "b")).toThrow(expect.objectContaining({ code: "CORRUPT_RUN" }));
    }
  }
});
