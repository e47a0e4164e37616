/** NULLs in a finished result. */
import { NULL_LENGTH } from "../../layout";
import { byteAt, laneMask, spanAt } from "../bytes";
import { LF, LOWER_CASE } from "../characters";
import { isMissing } from "../values/numbers";

const LETTER_N = 0x6e;

/** Makes `NA` and its like NULL, and `NaN` too unless `keepsNan`. Returns whether there was a NaN. */
export function nullMissing(spans: usize, rows: i32, keepsNan: bool): bool {
  let hasNan = false;
  for (let row = 0; row < rows; row++) {
    const cell = spanAt(spans, row);
    if (cell.length > 0 && (byteAt(cell.start) | LOWER_CASE) != LETTER_N) continue;
    if (!isMissing(cell.start, cell.length)) continue;
    const isNan = cell.length == 3 && (byteAt(cell.start + 2) | LOWER_CASE) == LETTER_N;
    if (isNan) hasNan = true;
    if (!isNan || !keepsNan) cell.length = NULL_LENGTH;
  }
  return hasNan;
}

/** A line as short as its separators holds nothing else. Line feeds inside quotes can raise a false alarm. */
export function mayHaveBareLine(start: usize, length: i32, columns: i32): bool {
  const lineFeeds = i8x16.splat(i8(LF));
  for (let at = 0; at < length - columns; at += 16) {
    const before = i8x16.eq(v128.load(start + at), lineFeeds);
    const both = i8x16.bitmask(v128.and(before, i8x16.eq(v128.load(start + at + columns), lineFeeds)));
    if (both && both & laneMask(length - columns - at)) return true;
  }
  return byteAt(start + columns - 1) == LF;
}
