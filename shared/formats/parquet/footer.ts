/** A file's schema and row groups, checked so that the rest of the reader can rely on them. */
import type { ColumnChunk, ColumnMetaData, CompressionCodec, Statistics } from "hyparquet";
import { parquetMetadata, parquetSchema } from "hyparquet/src/metadata.js";
import { InputError } from "../../model/errors.js";
import { KIB, MIB } from "../../model/limits.js";
import type { FileInfo, FileReader } from "../../model/table.js";
import { damaged, MAX_FOOTER_BYTES, parsing, unsupported } from "./faults.js";
import { type Leaf, readSchema, type StructField } from "./schema.js";

export const MAGIC = "PAR1";
const ENCRYPTED_MAGIC = "PARE";
/** The footer's length, then the magic. */
const TRAILER_BYTES = 8;
const FIRST_READ_BYTES = 64 * KIB;
/** What a position has room for. */
const MAX_ROWS = 2 ** 44;

export interface ParquetLayout {
  /** Whether binary columns hold UTF-8, as they do from writers that never mark a string. */
  binaryIsText?: true;
}

/** One leaf's pages in one row group. */
export interface Chunk {
  start: number;
  end: number;
  /** Its values, NULLs and empty lists. */
  entries: number;
  uncompressedBytes: number;
  codec: CompressionCodec;
  statistics: Statistics | undefined;
}

export interface RowGroup {
  firstRow: number;
  rows: number;
  /** By leaf. */
  chunks: Chunk[];
}

interface Footer {
  schema: StructField;
  /** None is empty. */
  groups: RowGroup[];
}

const asStored = <T>(value: T): T => value;

/** Keeps statistics as they are stored, since hyparquet's dates and strings would lose part of them. */
const STATISTICS_PARSERS = {
  stringFromBytes: asStored,
  dateFromDays: asStored,
  timestampFromMilliseconds: asStored,
  timestampFromMicroseconds: asStored,
  timestampFromNanoseconds: asStored,
};

function chunkOf(column: ColumnChunk, leaf: Leaf, rows: number, fileBytes: number): Chunk {
  if (column.crypto_metadata) throw unsupported(leaf.where, "encryption");
  if (column.file_path) throw unsupported(leaf.where, "its data in another file", "Read the data files themselves.");
  const stored = column.meta_data as ColumnMetaData;
  // Writers put 0 in the offset of a kind of page that the chunk does not have.
  const offsets = [stored.dictionary_page_offset, stored.data_page_offset].map(Number).filter((offset) => offset > 0);
  const start = Math.min(...offsets);
  const end = start + Number(stored.total_compressed_size);
  const entries = Number(stored.num_values);
  const hasItsRows = leaf.repetition > 0 ? entries >= rows : entries === rows;
  if (
    !Number.isInteger(start) ||
    !Number.isInteger(end) ||
    end <= start ||
    end > fileBytes ||
    !hasItsRows ||
    stored.type !== leaf.stored.type
  ) {
    throw damaged(leaf.where, "the footer describes a chunk that cannot be there");
  }
  const { codec, statistics } = stored;
  return { start, end, entries, uncompressedBytes: Number(stored.total_uncompressed_size) || 0, codec, statistics };
}

function parseFooter(stored: Uint8Array, { label, size }: FileInfo, layout: ParquetLayout): Footer {
  const metadata = parquetMetadata(stored, { parsers: STATISTICS_PARSERS, geoparquet: false });
  // Impala has long written its strings without saying that they are text.
  const binaryIsText = layout.binaryIsText ?? /^impala/i.test(metadata.created_by ?? "");
  const schema = readSchema(parquetSchema(metadata), label, binaryIsText);
  if (schema.leaves.length === 0 || !metadata.schema.every(({ name }) => typeof name === "string"))
    throw damaged(label, "its schema is not valid");
  const groups: RowGroup[] = [];
  let firstRow = 0;
  for (const { columns, num_rows } of metadata.row_groups) {
    const rows = Number(num_rows);
    if (rows === 0 && columns.every((column) => !column.meta_data?.num_values)) continue;
    if (!Number.isInteger(rows) || rows <= 0 || firstRow + rows > MAX_ROWS || columns.length !== schema.leaves.length) {
      throw damaged(label, "a row group does not fit the schema");
    }
    groups.push({
      firstRow,
      rows,
      chunks: schema.leaves.map((leaf) => chunkOf(columns[leaf.index], leaf, rows, size)),
    });
    firstRow += rows;
  }
  return { schema, groups };
}

async function readTail(reader: FileReader, file: FileInfo, length: number): Promise<Buffer> {
  const tail = Buffer.alloc(Math.min(length, file.size));
  await reader.read(tail, file.size - tail.length);
  return tail;
}

/** A thread reads many pieces of one file, and a large footer takes far longer to parse than to compare. */
let latest: { key: string; stored: Buffer; footer: Footer } | undefined;

export async function readFooter(reader: FileReader, file: FileInfo, layout: ParquetLayout): Promise<Footer> {
  const tail = await readTail(reader, file, FIRST_READ_BYTES);
  const magic = tail.subarray(-MAGIC.length).toString("latin1");
  if (magic === ENCRYPTED_MAGIC) throw unsupported(file.label, "encryption");
  if (magic !== MAGIC || tail.length < TRAILER_BYTES) {
    throw new InputError("BAD_PARQUET", `${file.label} does not end as a Parquet file does`, {
      hint: "Check that it was written or copied to its end. If it is in another format, pass --input-format.",
    });
  }
  const length = tail.readUInt32LE(tail.length - TRAILER_BYTES) + TRAILER_BYTES;
  if (length > file.size) throw damaged(file.label, "its footer is longer than the file");
  if (length > MAX_FOOTER_BYTES) {
    throw unsupported(file.label, `a footer of more than ${MAX_FOOTER_BYTES / MIB}MB`, "Write it as several files.");
  }
  const stored = length <= tail.length ? tail.subarray(-length) : await readTail(reader, file, length);
  const key = JSON.stringify([file.label, file.size, layout]);
  if (latest?.key !== key || !latest.stored.equals(stored)) {
    latest = { key, stored, footer: parsing(file.label, "its footer", () => parseFooter(stored, file, layout)) };
  }
  return latest.footer;
}
