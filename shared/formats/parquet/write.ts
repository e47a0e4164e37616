/**
 * Writes a result as Parquet, holding one compressed row group at a time.
 *
 * Pages and row groups end at rows that depend on the values alone. How the result arrives in blocks varies with
 * threads and memory, and must not show in the file.
 */

import { ByteWriter } from "hyparquet-writer/src/bytewriter.js";
import { writeMetadata } from "hyparquet-writer/src/metadata.js";
import { Arena } from "../../kernels/arena.js";
import { bytes, int32s, kernels } from "../../kernels/heap.js";
import { SPAN_BYTES } from "../../kernels/layout.js";
import { sum } from "../../model/collections.js";
import { MIB } from "../../model/limits.js";
import type { Column } from "../../model/types.js";
import { type Cells, type Result, typedCells, widened } from "../output/result.js";
import { ChunkWriter } from "./chunk-writer.js";
import { MAGIC } from "./footer.js";
import { type StoredColumn, surveyColumns } from "./survey.js";
import type { RowGroup } from "./written-metadata.js";

/** Every column ends a page at the same row, once they have this many rows or bytes between them. */
const PAGE_ROWS = 32_768;
const PAGE_BYTES = 8 * MIB;
/** What a cell counts for beyond its text. */
const CELL_BYTES = 16;
const GROUP_ROWS = 8 * PAGE_ROWS;
const GROUP_BYTES = 32 * MIB;

class FileWriter {
  private readonly arena = new Arena();
  private readonly groups: RowGroup[] = [];
  /** By column, then by leaf. Empty between row groups. */
  private chunks: ChunkWriter[][] = [];
  private offset = MAGIC.length;
  private groupRows = 0;
  private pageRows = 0;
  private pageBytes = 0;

  constructor(private readonly columns: readonly StoredColumn[]) {}

  *add({ rows, columns: cells, arena }: Cells): Iterable<Uint8Array> {
    const sizes = arena.take(4 * rows);
    bytes.fill(0, sizes, sizes + 4 * rows);
    for (const spans of cells) kernels.addCellBytes(spans, rows, sizes);
    for (let first = 0; first < rows; ) {
      const count = this.fillPage(int32s.subarray((sizes >> 2) + first, (sizes >> 2) + rows));
      for (const [index, { shredder, types }] of this.columns.entries()) {
        this.chunks[index] ??= shredder.leaves.map((leaf, place) => new ChunkWriter(leaf, types[place]));
        const shreds = shredder.shred(cells[index] + first * SPAN_BYTES, count, this.arena);
        for (const [place, chunk] of this.chunks[index].entries()) chunk.add(shreds[place], this.arena);
        this.arena.reset();
      }
      first += count;
      if (this.pageRows < PAGE_ROWS && this.pageBytes < PAGE_BYTES) continue;
      this.endPage();
      if (this.groupRows >= GROUP_ROWS || sum(this.chunks.flat(), (chunk) => chunk.storedBytes) >= GROUP_BYTES)
        yield* this.endGroup();
    }
  }

  *finish(): Iterable<Uint8Array> {
    if (this.pageRows > 0) this.endPage();
    if (this.groupRows > 0) yield* this.endGroup();
    const { columns, groups } = this;
    const footer = new ByteWriter();
    writeMetadata(footer, {
      version: 1,
      schema: [
        { name: "schema", num_children: columns.length },
        ...columns.flatMap(({ shredder }) => shredder.elements),
      ],
      num_rows: groups.reduce((total, group) => total + group.num_rows, 0n),
      row_groups: groups,
      created_by: "shardrank",
      metadata_length: 0,
    });
    yield Buffer.concat([footer.getBytes(), Buffer.from(MAGIC)]);
  }

  dispose(): void {
    for (const chunk of this.chunks.splice(0).flat()) chunk.dispose();
    this.arena.dispose();
  }

  /** Counts rows into the page until it is full, and returns how many. */
  private fillPage(sizes: Int32Array): number {
    const limit = Math.min(sizes.length, PAGE_ROWS - this.pageRows);
    const overhead = CELL_BYTES * this.columns.length;
    let count = 0;
    while (count < limit && this.pageBytes < PAGE_BYTES) this.pageBytes += sizes[count++] + overhead;
    this.pageRows += count;
    return count;
  }

  private endPage(): void {
    for (const chunk of this.chunks.flat()) {
      chunk.endPage(this.arena);
      this.arena.reset();
    }
    this.groupRows += this.pageRows;
    this.pageRows = this.pageBytes = 0;
  }

  private *endGroup(): Iterable<Uint8Array> {
    const group: RowGroup = { columns: [], total_byte_size: 0n, num_rows: BigInt(this.groupRows) };
    for (const chunk of this.chunks.flat()) {
      const { pages, metadata } = chunk.finish(this.offset, this.arena);
      this.arena.reset();
      group.columns.push({ file_offset: 0n, meta_data: metadata });
      group.total_byte_size += metadata.total_uncompressed_size;
      this.offset += chunk.storedBytes;
      yield* pages;
    }
    this.groups.push(group);
    this.groupRows = 0;
    for (const chunk of this.chunks.splice(0).flat()) chunk.dispose();
  }
}

/** The files of one result share a schema. */
const surveys = new WeakMap<Result, Promise<StoredColumn[]>>();

export async function* encodeParquet(
  result: Result,
  columns: readonly Column[],
  whole = result,
): AsyncIterable<Uint8Array> {
  const survey = surveys.get(whole) ?? surveyColumns(whole, columns);
  surveys.set(whole, survey);
  const writer = new FileWriter(await survey);
  try {
    yield Buffer.from(MAGIC);
    for await (const cells of typedCells(result, columns.map(widened))) yield* writer.add(cells);
    yield* writer.finish();
  } finally {
    writer.dispose();
  }
}
