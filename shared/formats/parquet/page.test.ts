/** Pages that no writer at hand produces, laid out byte by byte. */
import { crc32 } from "node:zlib";
import { Encodings } from "hyparquet/src/constants.js";
import { ByteWriter } from "hyparquet-writer";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { serializeTCompactProtocol } from "hyparquet-writer/src/thrift.js";
import { expect, test } from "vitest";
import { scanParquet } from "../../../test/support/parquet.js";

const hex = (text) => Buffer.from(text.replaceAll(" ", ""), "hex");
const plain = (Type, ...values) => Buffer.from(Type.from(values).buffer);

async function cellsOf(element, rows, pages) {
  const writer = new ByteWriter();
  writer.appendBytes(Buffer.from("PAR1"));
  for (const { entries, body, encoding = "PLAIN", crc } of pages) {
    const [field_2, runs] = [encoding, "RLE"].map((name) => Encodings.indexOf(name));
    const field_5 = { field_1: entries, field_2, field_3: runs, field_4: runs };
    serializeTCompactProtocol(writer, {
      field_1: 0,
      field_2: body.length,
      field_3: body.length,
      field_4: crc,
      field_5,
    });
    writer.appendBytes(body);
  }
  const size = BigInt(writer.offset - 4);
  const meta_data = {
    ...{ type: element.type, encodings: [], path_in_schema: ["a"], codec: "UNCOMPRESSED", data_page_offset: 4n },
    num_values: BigInt(pages.reduce((total, page) => total + page.entries, 0)),
    total_compressed_size: size,
    // So large that each row is a batch of its own.
    total_uncompressed_size: 10n ** 9n,
  };
  const schema = [
    { name: "root", num_children: 1 },
    { name: "a", repetition_type: "REQUIRED", ...element },
  ];
  const row_groups = [{ columns: [{ file_offset: 0n, meta_data }], total_byte_size: size, num_rows: BigInt(rows) }];
  writeMetadata(writer, { version: 1, schema, num_rows: BigInt(rows), row_groups });
  return (await scanParquet(Buffer.concat([writer.getBytes(), Buffer.from("PAR1")]))).rows.flat();
}

test("a row may go on through several pages", async () => {
  // One bit-packed run of repetition levels, then one of definition levels.
  const page = (entries, repetitions, definitions, ...values) => ({
    entries,
    body: Buffer.concat([
      hex("02000000 03"),
      Buffer.of(repetitions),
      hex("02000000 03"),
      Buffer.of(definitions),
      plain(Int32Array, ...values),
    ]),
  });
  const pages = [
    page(3, 0b100, 0b111, 1, 2, 3),
    page(2, 0b11, 0b11, 4, 5),
    page(3, 0b001, 0b101, 6, 7),
    page(1, 0, 1, 8),
  ];
  expect(await cellsOf({ type: "INT32", repetition_type: "REPEATED" }, 5, pages)).toEqual([
    "[1]",
    "[2,3,4,5,6]",
    "[]",
    "[7]",
    "[8]",
  ]);
});

test("INT96 times keep their nanoseconds, in any year", async () => {
  const times = [
    [2_440_588, 1n, "1970-01-01 00:00:00.000000001"],
    [2_440_587, 86_399_999_999_999n, "1969-12-31 23:59:59.999999999"],
    [5_373_484, 86_399_999_999_000n, "9999-12-31 23:59:59.999999"],
    [5_373_484, 86_399_999_999_999n, "9999-12-31 23:59:59.999999999"],
    [1_721_426, 0n, "0001-01-01 00:00:00"],
  ];
  const body = Buffer.concat(times.flatMap(([day, clock]) => [plain(BigInt64Array, clock), plain(Int32Array, day)]));
  expect(await cellsOf({ type: "INT96" }, 5, [{ entries: 5, body }])).toEqual(times.map(([, , text]) => text));
});

test("decimals of varying length are exact", async () => {
  const body = hex(`01000000 ff  02000000 0100  09000000 ff${"00".repeat(8)}`);
  const element = { type: "BYTE_ARRAY", converted_type: "DECIMAL", precision: 30, scale: 2 };
  expect(await cellsOf(element, 3, [{ entries: 3, body }])).toEqual(["-0.01", "2.56", "-184467440737095516.16"]);
});

test("a page's checksum is checked", async () => {
  const body = plain(Int32Array, 7);
  const crc = crc32(body) | 0;
  expect(await cellsOf({ type: "INT32" }, 1, [{ entries: 1, body, crc }])).toEqual(["7"]);
  const changed = { entries: 1, body: plain(Int32Array, 6), crc };
  await expect(cellsOf({ type: "INT32" }, 1, [changed])).rejects.toThrow("a page fails its checksum");
});

test("reads ALP floats", async () => {
  // One vector of two values: 15 and 15 + 10, in tenths.
  const body = hex("00 00 0a 02000000  04000000  01 00 0000  0f00000000000000 04  a0");
  expect(await cellsOf({ type: "DOUBLE" }, 2, [{ entries: 2, body, encoding: "ALP" }])).toEqual(["1.5", "2.5"]);
});
