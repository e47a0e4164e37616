import { type Dialect, Grid } from "../../engine/batch/grid.js";
import { stringAt } from "../../engine/batch/vector.js";
import { Arena, Scope } from "../../kernels/arena.js";
import { bytesAt, EVERY_ROW, type Pointer } from "../../kernels/heap.js";
import { RowStop } from "../../kernels/layout.js";
import { range } from "../../model/collections.js";
import { type Complaint, InputError } from "../../model/errors.js";
import { nameList, uniqueNames } from "../../model/names.js";
import type { ReadOptions } from "../../model/options.js";
import { badOption } from "../../model/quantities.js";
import type { FileInfo, FileSource } from "../../model/table.js";
import type { Inspection } from "../format.js";
import { isSeekable, openText, textLayoutOf } from "../text/byte-stream.js";
import { BAD_ENCODING, RECORD_TOO_LARGE, TextWindow } from "../text/text-window.js";
import type { CsvLayout } from "./layout.js";
import { BAD_QUOTE, UNCLOSED_QUOTE } from "./read.js";

const BYTE_ORDER_MARK = Buffer.from([0xef, 0xbb, 0xbf]);

function parseDelimiter(text: string): string {
  const delimiter = text
    .replace(/\\t|^tab$/gi, "\t")
    .replace(/\\(?:x|u00|0)(\d\d)/g, (_, code) => String.fromCharCode(code));
  if (delimiter === "" || /["\r\n]/.test(delimiter))
    throw badOption("--delimiter", text, "text with no quote or line end");
  return delimiter;
}

/** The first record that is not blank, or undefined if the text holds no whole one. */
function firstRecord(
  start: Pointer,
  end: Pointer,
  dialect: Dialect,
): { cells: string[]; end: Pointer } | Complaint | undefined {
  const scope = new Scope();
  try {
    let grid = scope.own(new Grid(1, dialect));
    grid.load(start, end);
    let columns = grid.nextRows(end, 1);
    if (grid.stop === RowStop.BadQuote) return BAD_QUOTE;
    if (grid.stop === RowStop.Ragged) {
      columns = grid.badRowCells;
      grid = scope.own(new Grid(columns, dialect));
      grid.load(start, end);
      grid.nextRows(end, 1);
    }
    const arena = scope.own(new Arena());
    const cell = (index: number): string =>
      stringAt(grid.column(index, { rows: EVERY_ROW, count: 1 }, arena).spans, 0) ?? "";
    return columns > 0 ? { cells: range(columns).map(cell), end: grid.unread } : undefined;
  } finally {
    scope.dispose();
  }
}

export async function inspectCsv(
  file: FileInfo,
  options: ReadOptions,
  files: FileSource,
  defaultDelimiter: string,
): Promise<Inspection<CsvLayout>> {
  const text = textLayoutOf(file);
  const dialect = {
    delimiter: parseDelimiter(options.delimiter ?? defaultDelimiter),
    quotes: options.quotes !== false,
  };
  const refuse = ({ code, cause, hint }: Complaint): never => {
    throw new InputError(code, `${file.label}:1: ${cause}`, { hint });
  };
  const stream = await openText(file, text, files);
  const window = new TextWindow(stream, 0, 0);
  try {
    for (;;) {
      if (!(await window.slide())) refuse(RECORD_TOO_LARGE);
      const hasMark = window.end - window.start >= 3 && bytesAt(window.start, 3).equals(BYTE_ORDER_MARK);
      const start = window.start + (hasMark ? 3 : 0);
      const first = firstRecord(start, window.end, dialect);
      if (first && "code" in first) return refuse(first);
      if (!first && !window.isLast) continue;
      if (!first && bytesAt(start, window.end - start).includes('"')) refuse(UNCLOSED_QUOTE);
      if (first && (window.firstInvalidLine(start) ?? first.end) < first.end) refuse(BAD_ENCODING);
      const hasHeader = options.header !== false && options.columns === undefined;
      const given =
        options.columns === undefined
          ? (first?.cells ?? []).map((cell) => (hasHeader ? cell : ""))
          : nameList(options.columns);
      const names = uniqueNames(given.map((name, index) => name.trim() || `c${index + 1}`));
      return {
        columns: names.map((name) => ({ name, type: "untyped" })),
        layout: { ...text, ...dialect, dataStart: window.offsetOf(hasHeader && first ? first.end : start) },
        splittable: isSeekable(text),
      };
    }
  } finally {
    window.dispose();
    await stream.close();
  }
}
