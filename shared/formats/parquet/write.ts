/** Writes a result as Parquet, holding one row group at a time. */

import { Arena, Region, Scope } from "../../kernels/arena.js";
import { bytes, bytesAt, int32s, kernels } from "../../kernels/heap.js";
import { KIB } from "../../model/limits.js";
import type { DeclaredColumn } from "../../model/type-names.js";
import { type Cells, type Result, typedCells, widened } from "../output/result.js";
import { MAGIC } from "./footer.js";
import { FooterWriter } from "./footer-writer.js";
import { PagedGroup, type RowGroupBuffer, WideGroup } from "./row-groups.js";
import { type StoredColumn, surveyColumns } from "./survey.js";

const MAX_PAGED_COLUMNS = 1024;
/** Smaller pages are joined, so that a wide table does not cost a write for each column. */
const MIN_WRITE_BYTES = 256 * KIB;

class FileWriter {
  private readonly scope = new Scope();
  private readonly work = this.scope.own(new Arena());
  private readonly joined = this.scope.own(new Region());
  private readonly group: RowGroupBuffer;
  private readonly footer: FooterWriter;

  constructor(columns: readonly StoredColumn[]) {
    this.group = this.scope.own(new (columns.length > MAX_PAGED_COLUMNS ? WideGroup : PagedGroup)(columns));
    const elements = columns.flatMap(({ shredder }) => shredder.elements);
    this.footer = new FooterWriter([{ name: "schema", num_children: columns.length }, ...elements]);
  }

  *add({ rows, columns, arena }: Cells): Iterable<Uint8Array> {
    const sizes = arena.take(4 * rows);
    bytes.fill(0, sizes, sizes + 4 * rows);
    for (const spans of columns) kernels.addCellBytes(spans, rows, sizes);
    for (let first = 0; first < rows; ) {
      first += this.group.add(columns, first, int32s.subarray((sizes >> 2) + first, (sizes >> 2) + rows));
      if (this.group.isFull) yield* this.joinSmall(this.endGroup());
    }
  }

  *finish(): Iterable<Uint8Array> {
    if (this.group.rows > 0) yield* this.joinSmall(this.endGroup());
    yield* this.footer.finish();
  }

  dispose(): void {
    this.scope.dispose();
  }

  private *endGroup(): Iterable<Uint8Array> {
    const { group, footer, work } = this;
    const { rows } = group;
    for (const chunk of group.drain()) {
      const { pages, metadata } = chunk.finish(footer.offset, work);
      work.reset();
      footer.addChunk(metadata, chunk.leaf.element);
      yield* pages;
    }
    footer.endGroup(rows);
  }

  private *joinSmall(pages: Iterable<Uint8Array>): Iterable<Uint8Array> {
    const start = this.joined.reserve(MIN_WRITE_BYTES);
    let length = 0;
    for (const page of pages) {
      if (length > 0 && length + page.length > MIN_WRITE_BYTES) {
        yield bytesAt(start, length);
        length = 0;
      }
      if (page.length > MIN_WRITE_BYTES) {
        yield page;
      } else {
        bytes.set(page, start + length);
        length += page.length;
      }
    }
    if (length > 0) yield bytesAt(start, length);
  }
}

/** The files of one result share a schema. */
const surveys = new WeakMap<Result, Promise<StoredColumn[]>>();

export async function* encodeParquet(
  result: Result,
  columns: readonly DeclaredColumn[],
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
