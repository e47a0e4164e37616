import { Rejects, RowError } from "../../shared/engine/batch/rejects.js";
import { readStrings } from "../../shared/engine/batch/vector.js";
import { describeFault, scanPiece } from "../../shared/formats/scan.js";
import { openTable } from "../../shared/formats/table.js";
import { Scope } from "../../shared/kernels/arena.js";

async function readPiece(piece, table, files, skips) {
  const read = { rows: [], cursor: { bytesRead: 0 }, rejects: new Rejects(skips) };
  const scope = new Scope();
  try {
    for await (const batch of scanPiece(piece, table.columns, { ...read, files, scope, table: 0 })) {
      const columns = table.columns.map((_, index) => readStrings(batch.column(index).spans, batch.rows, batch.arena));
      for (let row = 0; row < batch.rows; row++) read.rows.push(columns.map((cells) => cells[row]));
    }
  } catch (error) {
    if (!(error instanceof RowError)) throw error;
    read.fault = error.fault;
  } finally {
    scope.dispose();
  }
  return read;
}

/**
 * Reads text from memory on this thread, as rows of cells, in pieces of `splitBytes` or cut at `splitAt`. Like a job,
 * it reads a piece again if its guess is not where the piece before it ended.
 */
export async function readTable(content, name = "a.csv", { splitBytes = Infinity, splitAt, ...options } = {}) {
  const data = Buffer.from(content);
  const reader = { read: async (into, offset) => data.subarray(offset).copy(into), close: async () => {} };
  const files = { open: async () => reader };
  const table = await openTable([{ path: `/${name}`, label: name, size: data.length, modifiedMs: 0 }], options, files);
  const [file] = table.files;
  const result = { columns: table.columns, names: table.columns.map((column) => column.name), rows: [], skipped: 0 };
  for (let start = 0, nextOffset = 0; file && start < data.length; ) {
    const cut = start < splitAt ? splitAt : start + splitBytes;
    const piece = { file, ordinal: 0, start, end: file.splittable ? Math.min(cut, data.length) : data.length };
    const skips = options.onBadRow === "skip";
    let read = await readPiece(piece, table, files, skips);
    if ((read.cursor.guessedStart ?? nextOffset) !== nextOffset) {
      read = await readPiece({ ...piece, start: nextOffset, isAligned: true }, table, files, skips);
    }
    if (read.fault) throw await describeFault(read.fault, [table], files);
    result.rows = result.rows.concat(read.rows);
    result.skipped += read.rejects.skipped;
    [start, nextOffset] = [piece.end, read.cursor.nextOffset];
  }
  return result;
}
