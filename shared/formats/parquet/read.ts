/**
 * Reads the row groups that start in a piece of a file.
 *
 * Work is put off in three steps. Only the columns that the stage mentions are fetched. A page is decompressed when a
 * batch first asks for its column. Dictionary ids and stored bytes become values only for the picked rows.
 */
import { Batch, type RowSource } from "../../engine/batch/batch.js";
import { vectorCodes } from "../../engine/batch/codes.js";
import { toSpans } from "../../engine/batch/convert.js";
import { LINE_DIALECT } from "../../engine/batch/grid.js";
import { writeLines } from "../../engine/batch/lines.js";
import { filePositions } from "../../engine/batch/positions.js";
import {
  concatenate,
  gather,
  repeatText,
  type Selection,
  type Spans,
  textVector,
  type Vector,
} from "../../engine/batch/vector.js";
import { Arena, Scope } from "../../kernels/arena.js";
import { EVERY_ROW } from "../../kernels/heap.js";
import { MAX_BATCH_ROWS } from "../../kernels/layout.js";
import { sum } from "../../model/collections.js";
import { KIB, MIB } from "../../model/limits.js";
import { foldName } from "../../model/names.js";
import type { FileReader } from "../../model/table.js";
import type { FilePiece } from "../../model/task.js";
import { type DataType, widen } from "../../model/types.js";
import type { ReadContext } from "../format.js";
import { type ParquetLayout, type RowGroup, readFooter } from "./footer.js";
import { type Entries, LeafReader } from "./leaf-reader.js";
import { nestedVector } from "./nested.js";
import { PageQueue } from "./page-queue.js";
import type { Field, Leaf } from "./schema.js";
import { leafVector } from "./vectors.js";

/** Stored bytes that are fetched at a time, for all columns together, and the least for each. */
const WINDOW_BYTES = 16 * MIB;
const MIN_WINDOW_BYTES = 64 * KIB;
const BATCH_BYTES = 24 * MIB;
/** About what decoding takes for each entry, beyond its own bytes. */
const ENTRY_BYTES = 16;
const STRIP_COLUMNS = 8;

/** Fewer rows make a batch where they are large, such as embeddings or documents. */
function batchRowsFor(rows: number, queues: readonly PageQueue[]): number {
  const total = sum(queues, (queue) => queue.chunk.entries * (queue.entryBytes + ENTRY_BYTES));
  return Math.max(1, Math.min(MAX_BATCH_ROWS, Math.floor((BATCH_BYTES * rows) / total)));
}

/** Throws only when all have settled, since a read that is still under way would write into freed memory. */
async function settle(reads: Promise<void>[]): Promise<void> {
  for (const outcome of await Promise.allSettled(reads)) if (outcome.status === "rejected") throw outcome.reason;
}

/** `type` is the table's, which another file or `--types` may have made different from the field's. */
function columnVector(
  field: Field,
  type: DataType,
  entriesOf: (leaf: Leaf) => Entries,
  pick: Selection,
  arena: Arena,
): Vector {
  if (field.kind !== "leaf") return nestedVector(field, entriesOf, pick, arena);
  const entries = entriesOf(field);
  const own = leafVector(field, entries, pick, arena);
  const fits =
    type === field.type || ((type === "decimal" || type === "timestamp") && widen(type, field.type) === type);
  const vector = fits ? own : textVector(toSpans(own, field.type, pick.count, arena));
  const { dictionary, places } = entries;
  if (dictionary)
    vectorCodes.set(vector, { dictionary, codes: pick.rows === EVERY_ROW ? places : gather(places, 4, pick, arena) });
  return vector;
}

/** The lines of a wide table, a strip of columns at a time, so that a strip's cells stay in the cache. */
function writeStrips(
  indexes: readonly number[],
  cellsOf: (index: number) => Spans,
  rows: number,
  scratch: Arena,
  arena: Arena,
): Spans {
  const comma = repeatText(LINE_DIALECT.delimiter, rows, arena);
  const parts: Spans[] = [];
  for (let first = 0; first < indexes.length; first += STRIP_COLUMNS) {
    scratch.reset();
    parts.push(comma, writeLines(indexes.slice(first, first + STRIP_COLUMNS).map(cellsOf), rows, arena).spans);
  }
  return concatenate(parts.slice(1), rows, arena);
}

interface Scan {
  reader: FileReader;
  ordinal: number;
  fields: Field[];
  used: Field[];
  arena: Arena;
  scratch: Arena;
  context: ReadContext;
}

async function* readGroup(
  group: RowGroup,
  { reader, ordinal, fields, used, arena, scratch, context }: Scan,
): AsyncIterable<Batch> {
  const scope = new Scope();
  const leaves = used.flatMap((field) => field.leaves);
  const windowBytes = Math.max(MIN_WINDOW_BYTES, Math.floor(WINDOW_BYTES / leaves.length));
  const queues: PageQueue[] = [];
  const readers = new Map<Leaf, LeafReader>();
  for (const field of used) {
    for (const leaf of field.leaves) {
      const queue = scope.own(new PageQueue(leaf, group.chunks[leaf.index], reader, windowBytes));
      queues.push(queue);
      readers.set(leaf, new LeafReader(leaf, queue, arena, leaf !== field));
    }
  }
  const entriesOf = (leaf: Leaf): Entries => {
    const leafReader = readers.get(leaf);
    if (!leafReader) throw new Error(`${leaf.where} was asked for, but is not among the stage's columns`);
    return leafReader.entries;
  };
  let first = 0;
  const column: RowSource["column"] = (index, pick, into) =>
    columnVector(fields[index], context.columns[index].type, entriesOf, pick, into);
  const source: RowSource = {
    column,
    lines(indexes, pick, into) {
      const cellsOf = (index: number): Spans =>
        toSpans(column(index, pick, scratch), context.columns[index].type, pick.count, scratch);
      return indexes.length > STRIP_COLUMNS ? writeStrips(indexes, cellsOf, pick.count, scratch, into) : undefined;
    },
    positions: (pick, into) => filePositions(ordinal, group.firstRow + first, pick.rows, pick.count, into),
  };
  try {
    await settle(queues.map((queue) => queue.fetchUpTo(1)));
    for (const batchRows = batchRowsFor(group.rows, queues); first < group.rows; first += batchRows) {
      const rows = Math.min(batchRows, group.rows - first);
      arena.reset();
      await settle([...readers.values()].map((leafReader) => leafReader.advance(rows)));
      yield Batch.of(source, rows, arena);
    }
  } finally {
    scope.dispose();
  }
}

export async function* readParquet(piece: FilePiece<ParquetLayout>, context: ReadContext): AsyncIterable<Batch> {
  const { file, ordinal, start, end } = piece;
  const { columns, filter, cursor, usedColumns } = context;
  const reader = await context.files.open(file);
  try {
    const { schema, groups } = await readFooter(reader, file, file.layout);
    const { fields } = schema;
    const names = usedColumns && new Set([...usedColumns].map(foldName));
    const used = fields.filter((_, index) => names?.has(foldName(columns[index]?.name ?? "")) ?? true);
    const [arena, scratch] = [new Arena(), new Arena()].map((owned) => context.scope.own(owned));
    const scan = { reader, ordinal, fields, used, arena, scratch, context };
    const mayMatch = filter ? (await import("./prune.js")).groupFilter(filter, fields, columns) : () => true;
    for (const group of groups) {
      const offset = group.chunks[0].start;
      if (offset < start || offset >= end) continue;
      cursor.bytesRead = Math.max(cursor.bytesRead, offset - start);
      if (mayMatch(group)) yield* readGroup(group, scan);
    }
    cursor.bytesRead = end - start;
  } finally {
    await reader.close();
  }
}
