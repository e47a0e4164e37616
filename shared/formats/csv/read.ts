/**
 * Reads the records that start in a piece of a delimited file.
 *
 * A piece that starts mid-file cannot know whether it is inside a quoted cell. It guesses, and reports both its guess
 * and where the record after its last one starts. The first piece is right by construction, and each later one is right
 * if its guess is where the piece before it ended. The job checks that chain before it accepts any run or error.
 */
import { Batch, type RowSource } from "../../engine/batch/batch.js";
import { Grid } from "../../engine/batch/grid.js";
import { SKIP_HINT } from "../../engine/batch/rejects.js";
import { Arena } from "../../kernels/arena.js";
import type { Pointer } from "../../kernels/heap.js";
import { RowStop } from "../../kernels/layout.js";
import { type Complaint, quoted } from "../../model/errors.js";
import type { FilePiece } from "../../model/task.js";
import type { Column } from "../../model/types.js";
import type { ReadContext } from "../format.js";
import { withDates } from "../text/dates.js";
import { type OpenPiece, readTextPiece } from "../text/piece.js";
import { BAD_ENCODING, type TextWindow } from "../text/text-window.js";
import type { CsvLayout } from "./layout.js";

const QUOTE_HINT = 'Double each " inside a quoted cell. If the file does not use quotes, pass --no-quotes.';
export const UNCLOSED_QUOTE: Complaint = { code: "UNCLOSED_QUOTE", cause: "a quote is never closed", hint: QUOTE_HINT };
export const BAD_QUOTE: Complaint = {
  code: "BAD_QUOTE",
  cause: "a quoted cell has text after its closing quote",
  hint: QUOTE_HINT,
};

const MAX_CANDIDATE_STARTS = 16;
const TRIAL_ROWS = 32;
const TRIAL_BYTES = 16_384;

function ragged(cells: number, names: readonly string[]): Complaint {
  const detail =
    cells < names.length
      ? `column ${quoted(names[cells])} is missing`
      : `there is more after column ${quoted(names[names.length - 1])}`;
  return {
    code: "RAGGED_ROW",
    cause: `expected ${names.length} cells but found ${cells}: ${detail}`,
    hint: `${SKIP_HINT} If every row is like this, check --delimiter and --skip-rows.`,
  };
}

/** The first line start after which some rows read well. A wrong guess costs time, never correctness. */
function guessStart(window: TextWindow, grid: Grid, firstLine: Pointer): Pointer {
  let line: Pointer | undefined = firstLine;
  for (let tries = 0; line !== undefined && line < window.end && tries < MAX_CANDIDATE_STARTS; tries++) {
    const end = Math.min(window.end, line + TRIAL_BYTES);
    grid.load(line, end);
    if (grid.nextRows(end, TRIAL_ROWS) > 0 && grid.stop === RowStop.None) return line;
    line = window.nextLine(line);
  }
  return firstLine;
}

/** How a format turns the cells of a grid into values. */
export type CellReader = Omit<RowSource, "positions">;

async function* readRecords(
  { layout, names, size }: FilePiece<CsvLayout>["file"],
  { scope, cursor, columns }: ReadContext,
  { window, firstLine, isAligned, end, reject, positions }: OpenPiece,
  cellsOf: (grid: Grid) => CellReader,
): AsyncIterable<Batch> {
  const grid = scope.own(new Grid(names.length, layout, layout.keepsBlankRows));
  const arena = scope.own(new Arena());
  const asRead: RowSource = {
    ...cellsOf(grid),
    positions: (pick, into) => positions(grid.rowStarts(pick, into), pick.count, into),
  };
  const source = await withDates(asRead, layout.dateFormat, columns);
  let unread = firstLine;
  if (!isAligned && layout.quotes) {
    unread = guessStart(window, grid, firstLine);
    cursor.guessedStart = Math.min(window.offsetOf(unread), size);
  }
  while (window.offsetOf(unread) < end) {
    const invalid = window.firstInvalidLine(unread);
    const limit = window.pointerAt(end);
    grid.load(unread, invalid ?? window.end);
    for (;;) {
      const rows = grid.nextRows(limit);
      arena.reset();
      if (rows > 0) yield Batch.of(source, rows, arena);
      if (grid.stop === RowStop.BadQuote) throw window.errorAt(grid.unread, BAD_QUOTE);
      if (grid.stop === RowStop.None && rows === 0) break;
      if (grid.stop === RowStop.None) continue;
      reject(ragged(grid.badRowCells, names), grid.unread);
      grid.skipBadRow();
    }
    unread = grid.unread;
    if (window.offsetOf(unread) >= end || (window.isLast && unread === window.end)) break;
    if (invalid !== undefined) throw window.errorAt(invalid, BAD_ENCODING);
    if (window.isLast) throw window.errorAt(unread, UNCLOSED_QUOTE);
    unread = await window.slide(unread);
  }
  cursor.nextOffset = Math.min(window.offsetOf(unread), size);
}

export function readDelimited<Layout extends CsvLayout>(
  piece: FilePiece<Layout>,
  context: ReadContext,
  cellsOf: (grid: Grid, layout: Layout, columns: readonly Column[]) => CellReader,
): AsyncIterable<Batch> {
  return readTextPiece(piece, context, (open) =>
    readRecords(piece.file, context, open, (grid) => cellsOf(grid, piece.file.layout, context.columns)),
  );
}
