/**
 * Reads the records that start in a piece of a delimited file.
 *
 * A piece that starts mid-file cannot know whether it is inside a quoted cell. It guesses, and reports both its guess
 * and where the record after its last one starts. The first piece is right by construction, and each later one is right
 * if its guess is where the piece before it ended. The job checks that chain before it accepts any run or error.
 */
import { Batch, type RowSource } from "../../engine/batch/batch.js";
import { Grid } from "../../engine/batch/grid.js";
import { filePositions } from "../../engine/batch/positions.js";
import { RowError, SKIP_HINT } from "../../engine/batch/rejects.js";
import { Arena } from "../../kernels/arena.js";
import type { Pointer } from "../../kernels/heap.js";
import { RowStop } from "../../kernels/layout.js";
import { type Complaint, quoted, type RowFault } from "../../model/errors.js";
import type { FilePiece } from "../../model/task.js";
import type { ReadContext } from "../format.js";
import { isSeekable, openText } from "../text/byte-stream.js";
import { BAD_ENCODING, RECORD_TOO_LARGE, TextWindow } from "../text/text-window.js";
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

export async function* readCsv(piece: FilePiece<CsvLayout>, context: ReadContext): AsyncIterable<Batch> {
  const { file, ordinal } = piece;
  const { layout, names } = file;
  const { scope, cursor, rejects } = context;
  const isAligned = piece.isAligned || piece.start <= layout.dataStart;
  const from = isAligned ? Math.max(piece.start, layout.dataStart) : piece.start - 1;
  const end = isSeekable(layout) ? piece.end : Number.POSITIVE_INFINITY;
  const stream = await openText(file, layout, context.files, from);
  const window = scope.own(new TextWindow(stream, from, end - from));
  const grid = scope.own(new Grid(names.length, layout));
  const arena = scope.own(new Arena());
  const fault = (complaint: Complaint, row: Pointer): RowFault => ({
    ...complaint,
    place: { table: context.table, file: ordinal, offset: window.offsetOf(row) },
  });
  const source: RowSource = {
    column: (index, pick, into) => grid.column(index, pick, into),
    lines: (indexes, pick, into) => grid.lines(indexes, pick, into),
    positions: (pick, into) => filePositions(ordinal, window.offsetOf(0), grid.rowStarts(pick, into), pick.count, into),
  };

  try {
    await window.slide();
    let unread = window.start;
    if (!isAligned) {
      while (window.nextLine(window.start) === undefined && !window.isLast) await window.slide(window.end);
      unread = guessStart(window, grid, window.nextLine(window.start) ?? window.end);
      cursor.guessedStart = Math.min(window.offsetOf(unread), file.size);
    }
    while (window.offsetOf(unread) < end) {
      const invalid = window.firstInvalidLine(unread);
      const limit = window.pointerAt(end);
      grid.load(unread, invalid ?? window.end);
      for (;;) {
        const rows = grid.nextRows(limit);
        arena.reset();
        if (rows > 0) yield Batch.of(source, rows, arena);
        if (grid.stop === RowStop.BadQuote) throw new RowError(fault(BAD_QUOTE, grid.unread));
        if (grid.stop === RowStop.None && rows === 0) break;
        if (grid.stop === RowStop.None) continue;
        rejects.addUnread(fault(ragged(grid.badRowCells, names), grid.unread));
        grid.skipBadRow();
      }
      unread = grid.unread;
      cursor.bytesRead = Math.max(0, Math.min(stream.storedOffset, piece.end) - piece.start);
      if (window.offsetOf(unread) >= end || (window.isLast && unread === window.end)) break;
      if (invalid !== undefined) throw new RowError(fault(BAD_ENCODING, invalid));
      if (window.isLast) throw new RowError(fault(UNCLOSED_QUOTE, unread));
      if (!(await window.slide(unread))) throw new RowError(fault(RECORD_TOO_LARGE, unread));
      unread = window.start;
    }
    cursor.nextOffset = Math.min(window.offsetOf(unread), file.size);
  } finally {
    await stream.close();
  }
}
