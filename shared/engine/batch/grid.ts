import { type Arena, Region } from "../../kernels/arena.js";
import { roomFor } from "../../kernels/buffer-sizes.js";
import { allocate, bytes, EVERY_ROW, kernels, type Pointer, release } from "../../kernels/heap.js";
import { MAX_BATCH_ROWS, type RowStop, SPAN_BYTES } from "../../kernels/layout.js";
import { gather, type Selection, type Spans, type TextVector, textVector } from "./vector.js";

export interface Dialect {
  delimiter: string;
  quotes: boolean;
}

/** How every block holds its values. */
export const LINE_DIALECT: Dialect = { delimiter: ",", quotes: true };

/** Delimited text in the heap, as rows and cells. It reads users' files and the lines of blocks alike. */
export class Grid {
  private readonly grid: Pointer;
  private readonly fixed: Pointer;
  private readonly index = new Region();
  private readonly isLineDialect: boolean;

  /** Among `isCanonical` lines, which the engine wrote, a blank one is a row of NULLs instead of no row. */
  constructor(columns: number, { delimiter, quotes }: Dialect, isCanonical = false) {
    this.fixed = allocate(4 * MAX_BATCH_ROWS + Buffer.byteLength(delimiter));
    const text = this.fixed + 4 * MAX_BATCH_ROWS;
    const width = bytes.write(delimiter, text, Buffer.byteLength(delimiter));
    this.grid = kernels.createGrid(Math.max(columns, 1), text, width, quotes, isCanonical);
    this.isLineDialect = quotes && delimiter === LINE_DIALECT.delimiter;
  }

  /** Takes text that starts at the start of a record. A last record without its line feed is left unread. */
  load(start: Pointer, end: Pointer): void {
    kernels.indexText(this.grid, start, end, this.index.reserve(roomFor.textIndex(end - start)), this.fixed);
  }

  /** Moves on to the next batch of rows that start before `limit`, and returns their count. */
  nextRows(limit: Pointer, maxRows = MAX_BATCH_ROWS): number {
    return kernels.findRows(this.grid, limit, maxRows);
  }

  /** Why the last batch ended early, if a bad row follows it. */
  get stop(): RowStop {
    return kernels.rowStop(this.grid);
  }

  get badRowCells(): number {
    return kernels.stopCells(this.grid);
  }

  skipBadRow(): void {
    kernels.skipRow(this.grid);
  }

  /** Expects as many cells as the bad row has, from that row on. */
  adoptBadRow(): void {
    kernels.adoptRow(this.grid);
  }

  /** The start of the first row after the last batch. */
  get unread(): Pointer {
    return kernels.nextRowStart(this.grid);
  }

  column(index: number, { rows, count }: Selection, arena: Arena): TextVector {
    const spans = arena.take(count * SPAN_BYTES);
    if (kernels.isGridPlain(this.grid)) {
      kernels.readBareCells(this.grid, index, rows, rows === EVERY_ROW, count, spans);
      return textVector(spans);
    }
    const escaped = arena.take(4 * count);
    const escapedCount = kernels.readCells(this.grid, index, rows, count, spans, escaped);
    if (escapedCount > 0) {
      const cells = gather(spans, SPAN_BYTES, { rows: escaped, count: escapedCount }, arena);
      kernels.unescapeCells(spans, escaped, escapedCount, arena.take(kernels.totalLength(cells, escapedCount)));
    }
    return textVector(spans);
  }

  /** The cells as they stand, spaces and all. Only one that equals `nullText` is NULL. */
  rawColumn(index: number, nullText: Uint8Array, { rows, count }: Selection, arena: Arena): TextVector {
    const spans = arena.take(count * SPAN_BYTES);
    kernels.readRawCells(this.grid, index, rows, count, arena.copy(nullText), nullText.length, spans);
    return textVector(spans);
  }

  lines(columns: readonly number[], { rows, count }: Selection, arena: Arena): Spans | undefined {
    const areAdjacent = columns.length > 0 && columns.every((column, place) => column === columns[0] + place);
    if (!this.isLineDialect || !areAdjacent) return undefined;
    const spans = arena.take(count * SPAN_BYTES);
    return kernels.readVerbatim(this.grid, columns[0], columns.length, rows, count, spans) ? spans : undefined;
  }

  /** The address of each row, as 32-bit integers. */
  rowStarts({ rows, count }: Selection, arena: Arena): Pointer {
    const starts = arena.take(4 * count);
    kernels.readRowStarts(this.grid, rows, count, starts);
    return starts;
  }

  dispose(): void {
    release(this.grid);
    release(this.fixed);
    this.index.dispose();
  }
}
