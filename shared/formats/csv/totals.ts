/** A spreadsheet's row of totals, which would otherwise win every ranking and double every sum. */
import type { Batch } from "../../engine/batch/batch.js";
import type { Dialect } from "../../engine/batch/grid.js";
import { readStrings, type TextVector } from "../../engine/batch/vector.js";
import { bytes, bytesAt, type Pointer } from "../../kernels/heap.js";
import { type Complaint, quoted } from "../../model/errors.js";
import { KIB } from "../../model/limits.js";
import { LINE_FEED } from "../text/byte-stream.js";
import type { TextWindow } from "../text/text-window.js";
import { sampleRecords } from "./sample.js";

/** Less than any window, so that what is found does not depend on how the file is split. */
const MAX_LINE_BYTES = 3 * KIB;

const TOTAL = "total|gesamt|totaal|合計|合计|总计|итого|всего";
const LABEL = new RegExp(`^\\W*((grand|overall)\\s*)?(${TOTAL})|\\stotals?:?$|^(sum|summe|all):?$`);
const isLabel = (cell: string): boolean => LABEL.test(cell.toLowerCase());
/** A row with one of these is in doubt even if its numbers do not add up. */
const BARE_LABEL = /^((grand\s*)?total[se]?|gesamt\w*|summe):?$/i;
const MIN_ROWS_TO_EXCEED = 3;

export interface LabelledRow {
  start: Pointer;
  end: Pointer;
  label: string;
  cells: string[];
}

function labelledAt(start: Pointer, window: TextWindow, dialect: Dialect): LabelledRow | undefined {
  const end = window.nextLine(start);
  if (end === undefined || end - start > MAX_LINE_BYTES) return undefined;
  const pieces = bytes.toString("utf8", start, end).split(dialect.delimiter);
  if (!pieces.some((piece) => isLabel(piece.replaceAll('"', "").trim()))) return undefined;
  const cells = sampleRecords(start, end, { ...dialect, rules: 0 }, 1).records[0]?.cells ?? [];
  const label = cells.find(isLabel);
  return label === undefined ? undefined : { start, end, label, cells };
}

/**
 * The first row of the file and its last, if they are in the window from `from` on and have such a label. Where blank
 * lines end the window, the row before them is taken for the last, and its numbers must tell.
 */
export function labelledRows(
  window: TextWindow,
  from: Pointer,
  dialect: Dialect,
  { isFirst, mayBeLast }: { isFirst: boolean; mayBeLast: boolean },
): LabelledRow[] {
  const blanks = Buffer.from(` \r\n${dialect.delimiter}`);
  let end = window.end;
  while (end > from && blanks.includes(bytes[end - 1])) end--;
  const next = window.nextLine(end) ?? window.end;
  const last = from + bytesAt(from, end - from).lastIndexOf(LINE_FEED) + 1;
  const starts = new Set([
    ...(isFirst ? [from] : []),
    ...(end > from && (mayBeLast || next < window.end) ? [last] : []),
  ]);
  return [...starts].flatMap((start) => labelledAt(start, window, dialect) ?? []);
}

/** What a cell is worth with each decimal mark, whatever else it is written with. NaN if it is no number. */
function numberIn(cell: string | null, mark: "." | ","): number {
  const found = /^([-(]?)[$\u00a3\u20ac\u00a5\u20b9\s]*(-?)(\d[\d.,'\s]*)[$\u00a3\u20ac\u00a5\u20b9%)\s]*$/.exec(
    cell ?? "",
  );
  if (!found) return Number.NaN;
  const digits = found[3].replace(mark === "." ? /[^\d.]/g : /[^\d,]/g, "").replace(",", ".");
  return Number(digits) * (found[1] || found[2] ? -1 : 1);
}

/**
 * Compares a labelled row with all the rows of its file, itself included. It holds `sums` if its numbers are those of
 * the others, and is `doubtful` if one is larger, or half as large, as it would be below subtotals.
 */
export async function judgeTotals(
  { label, cells }: LabelledRow,
  batches: AsyncIterable<Batch>,
): Promise<"sums" | "doubtful" | "data"> {
  let claims = cells.flatMap((cell, column) =>
    ([".", ","] as const).flatMap((mark) => {
      const value = numberIn(cell, mark);
      const places = cell.split(mark)[1]?.replace(/\D/g, "").length ?? 0;
      return value ? [{ column, mark, value, sum: -value, unit: places && 10 ** -places, isRising: value > 0 }] : [];
    }),
  );
  const columns = new Set(claims.map(({ column }) => column)).size;
  let rows = -1;
  for await (const batch of batches) {
    rows += batch.rows;
    for (const claim of claims) {
      const { spans } = batch.column(claim.column) as TextVector;
      for (const cell of readStrings(spans, batch.rows, batch.arena)) {
        const value = numberIn(cell, claim.mark) || 0;
        claim.sum += value;
        claim.isRising &&= value >= 0;
      }
    }
    // This spares reading all of a large file in which `Total` is one category among others.
    claims = claims.filter(({ value, sum, isRising }) => !isRising || sum < 3 * value);
    if (claims.length === 0) return "data";
  }
  // The third row's own number is the sum of those above it.
  if (columns > 1) claims = claims.filter(({ value }) => value !== rows + 1);
  const addingUp = (times: number): number => {
    const right = claims.filter(({ value, sum, unit }) => {
      const rounding = Math.min((unit * (rows + 1)) / 2, Math.abs(value) / 100);
      return Math.abs(sum - times * value) <= rounding + Math.abs(value) * 1e-9;
    });
    return new Set(right.map(({ column }) => column)).size;
  };
  // Other columns may hold averages. But a label such as `Total Recall` needs more than one coincidence.
  if (BARE_LABEL.test(label) ? addingUp(1) > 0 : rows > 1 && 2 * addingUp(1) > columns) return "sums";
  // Without a mark in it, a number is the same under both readings, so a column must be exceeded under both.
  const isExceeded = (column: number): boolean =>
    claims.filter((claim) => claim.column === column && claim.value > claim.sum && claim.sum > 0).length === 2;
  const isLarger = rows >= MIN_ROWS_TO_EXCEED && (addingUp(2) > 0 || cells.some((_, column) => isExceeded(column)));
  return isLarger && BARE_LABEL.test(label) ? "doubtful" : "data";
}

export const totalsComplaint = ({ label }: LabelledRow, isSure: boolean): Complaint => ({
  code: "TOTALS_ROW",
  cause: isSure
    ? `the row ${quoted(label)} holds totals (--totals keep reads it as data)`
    : `the row ${quoted(label)} looks like a row of totals`,
  hint: "Pass --totals skip to leave it out, or --totals keep to read it as data.",
});
