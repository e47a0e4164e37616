import { expect, test } from "vitest";
import { blockBatches } from "./block-batches.js";

async function rowsRead(text, rows) {
  let read = 0;
  for await (const { batch } of blockBatches([{ rows, keys: Buffer.alloc(0), lines: Buffer.from(text) }], 2)) {
    read += batch.rows;
  }
  return read;
}

test("every line of a sound block is a row", async () => {
  expect(await rowsRead('a,1\n,\n"b\n",2\n', 3)).toBe(3);
});

test.each([
  ["a short first line", "a\nb,2\nc,3\n"],
  ["a long line", "a,1\nb,2,2\nc,3\n"],
  ["an unclosed quote", 'a,1\n"b,2\nc,3\n'],
  ["no last line feed", "a,1\nb,2\nc,3"],
  ["a line too few", "a,1\nb,2\n"],
  ["a line too many", "a,1\nb,2\nc,3\nd,4\n"],
])("a block with %s is refused, and not cut short", async (_, text) => {
  await expect(rowsRead(text, 3)).rejects.toMatchObject({ code: "CORRUPT_RUN" });
});
