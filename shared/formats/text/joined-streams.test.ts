/** Compressed files that `cat` joined, that were padded, or that were cut: each gives all its rows, or is refused. */
import { deflateSync, gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readTable } from "../../../test/support/read-table.js";

/** A frame of one raw block (RFC 8878), with a window of 128 KB and no checksum. */
function zstdFrame(text) {
  const header = Buffer.from("28b52ffd0038000000", "hex");
  header.writeUIntLE(1 + 8 * text.length, 6, 3);
  return Buffer.concat([header, Buffer.from(text)]);
}

const CODECS = { gzip: gzipSync, deflate: deflateSync, zstd: zstdFrame };
const zeros = (count) => Buffer.alloc(count);
const cells = async (...parts) => (await readTable(Buffer.concat(parts))).rows.flat();
const refusal = { code: "BAD_COMPRESSION", message: expect.stringContaining("a.csv") };

test.each(Object.entries(CODECS))("%s parts are all read, empty ones among them", async (_, pack) => {
  const numbers = Array.from({ length: 300 }, (_, number) => String(number));
  const parts = numbers.flatMap((number) => [pack(`${number}\n`), pack("")]);
  expect(await cells(pack("n\n"), ...parts)).toEqual(numbers);
});

test.each([1, 512, 600_000])("%i zeros may stand between and after gzip members or zlib streams", async (count) => {
  for (const pack of [gzipSync, deflateSync]) {
    expect(await cells(pack("n\n1\n"), zeros(count), pack("2\n"), zeros(count))).toEqual(["1", "2"]);
  }
});

test("a part may end anywhere around the end of a read", async () => {
  for (const pack of [gzipSync, deflateSync]) {
    for (let length = 16_340; length < 16_390; length++) {
      const long = "x".repeat(length);
      expect(await cells(pack("n\n"), pack(`${long}\n`, { level: 0 }), pack("2\n"))).toEqual([long, "2"]);
    }
  }
});

test.each(Object.entries(CODECS))("anything else after a %s part is refused", async (name, pack) => {
  const foreign = name === "zstd" ? gzipSync("2\n") : zstdFrame("2\n");
  for (const tail of [Buffer.from("2\n"), Buffer.from("\0\0\x002\n"), Buffer.of(0x1f), foreign]) {
    await expect(cells(pack("n\n1\n"), tail)).rejects.toMatchObject(refusal);
  }
});

test.each(Object.entries(CODECS))("a later %s part that is cut short anywhere is refused", async (_, pack) => {
  const second = pack("2\n3\n");
  for (let length = 1; length < second.length; length++) {
    await expect(cells(pack("n\n1\n"), second.subarray(0, length))).rejects.toMatchObject(refusal);
  }
});
