/** Turns indexed text into columns, for selected rows only. */
import { NULL_LENGTH, SPAN_BYTES } from "../../layout";
import { byteAt, commonLength, intAt, laneMask, setInt, setSpan, spanAt } from "../bytes";
import { BACKSLASH, COMMA, CR, QUOTE, SPACE } from "../characters";
import { Grid, isBlank, NULL_MARK } from "./grid";

export function isGridPlain(grid: Grid): bool {
  return grid.isPlain;
}

/**
 * Finds each cell's value, in place. Cells with doubled quotes are left whole and listed in `escaped`, for
 * `unescapeCells`. Returns how many those are.
 */
export function readCells(grid: Grid, column: i32, selection: usize, rows: i32, to: usize, escaped: usize): i32 {
  const index = grid.index + (column << 2);
  const rowStarts = grid.rowStarts;
  const overhang = column == grid.columns - 1 ? 0 : grid.width - 1;
  const simpleQuote = grid.hasInnerQuotes ? -1 : grid.quote;
  let oddCount = 0;
  for (let row = 0; row < rows; row++) {
    const cell = index + (intAt(rowStarts, intAt(selection, row)) << 2);
    const start = load<usize>(cell) + 1;
    let end = load<usize>(cell, 4) - overhang;
    let last = byteAt(end - 1);
    if (last == CR && end > start) last = byteAt(--end - 1);
    const length = i32(end - start);
    const first = byteAt(start);
    if (first == simpleQuote && last == QUOTE && length >= 2) {
      setSpan(to, row, start + 1, length - 2);
      continue;
    }
    setSpan(to, row, start, length);
    if (((length - 1) | (first - QUOTE - 1) | (last - SPACE - 1)) < 0 || first == BACKSLASH)
      setInt(escaped, oddCount++, row);
  }
  return oddCount ? readOddCells(to, escaped, oddCount, grid.quote) : 0;
}

/** Makes two spans of two pairs of entries of the index. An empty cell is NULL. @inline */
function plainSpans(first: usize, second: usize, adjustment: v128, empty: v128): v128 {
  const bounds = v128.load64_lane(second, v128.load64_zero(first), 1);
  const spans = i32x4.add(i32x4.sub(bounds, i64x2.shl(bounds, 32)), adjustment);
  return i32x4.add(spans, i32x4.eq(spans, empty));
}

/** `readCells` for a plain grid. `isEveryRow` says that the selection is 0, 1, 2, ... */
export function readBareCells(grid: Grid, column: i32, selection: usize, isEveryRow: bool, rows: i32, to: usize): void {
  const index = grid.index + (column << 2);
  const rowStarts = grid.rowStarts;
  const adjustment = i64x2.splat(1 - (u64(column == grid.columns - 1 ? 1 : grid.width) << 32));
  const empty = i64x2.splat(u32.MAX_VALUE);
  const end = to + rows * SPAN_BYTES;
  if (isEveryRow && grid.isRegular) {
    const stride = grid.columns << 2;
    for (let cell = index + (intAt(rowStarts, 0) << 2); to < end; cell += 2 * stride, to += 2 * SPAN_BYTES) {
      v128.store(to, plainSpans(cell, cell + stride, adjustment, empty));
    }
    return;
  }
  for (; to < end; selection += 4, to += SPAN_BYTES) {
    const cell = index + (intAt(rowStarts, load<i32>(selection)) << 2);
    v128.store64_lane(to, plainSpans(cell, cell, adjustment, empty), 0);
  }
}

/** Trims, unquotes and finds NULL among the listed rows. Shortens the list to the cells with quotes inside. */
function readOddCells(to: usize, escaped: usize, count: i32, quote: i32): i32 {
  const quotes = i8x16.splat(i8(QUOTE));
  let escapedCount = 0;
  for (let item = 0; item < count; item++) {
    const row = intAt(escaped, item);
    let start = spanAt(to, row).start;
    let end = start + spanAt(to, row).length;
    while (start < end && isBlank(byteAt(start))) start++;
    while (start < end && isBlank(byteAt(end - 1))) end--;
    let length = i32(end - start);
    if (length >= 2 && byteAt(start) == quote && byteAt(end - 1) == QUOTE) {
      start++;
      length -= 2;
      let inner = 0;
      for (let done = 0; done < length; done += 16) {
        inner |= i8x16.bitmask(i8x16.eq(v128.load(start + done), quotes)) & laneMask(length - done);
      }
      if (inner) setInt(escaped, escapedCount++, row);
    } else if (length == 0 || (length == 2 && load<u16>(start) == NULL_MARK)) {
      length = NULL_LENGTH;
    }
    setSpan(to, row, start, length);
  }
  return escapedCount;
}

/** Finds each cell as it stands, but for the CR of a line end. One that equals `mark` is NULL. */
export function readRawCells(
  grid: Grid,
  column: i32,
  selection: usize,
  rows: i32,
  mark: usize,
  markLength: i32,
  to: usize,
): void {
  const isLast = column == grid.columns - 1;
  for (let row = 0; row < rows; row++) {
    const cell = intAt(grid.rowStarts, intAt(selection, row)) + column;
    const start = usize(intAt(grid.index, cell) + 1);
    let length = intAt(grid.index, cell + 1) - i32(start);
    length -= isLast ? i32(length > 0 && byteAt(start + length - 1) == CR) : grid.width - 1;
    const isNull = length == markLength && commonLength(start, mark, length) >= length;
    setSpan(to, row, start, isNull ? NULL_LENGTH : length);
  }
}

/** Halves the doubled quotes. A cell with a lone one, such as `"a" and "b"`, was never quoted, and stays as written. */
export function unescapeCells(spans: usize, escaped: usize, count: i32, data: usize): void {
  for (let item = 0; item < count; item++) {
    const row = intAt(escaped, item);
    const start = usize(intAt(spans, 2 * row));
    const end = start + intAt(spans, 2 * row + 1);
    let to = data;
    let at = start;
    for (; at < end; at++) {
      const byte = byteAt(at);
      if (byte == QUOTE && (++at == end || byteAt(at) != QUOTE)) {
        at = 0;
        break;
      }
      store<u8>(to++, byte);
    }
    if (at) setSpan(spans, row, data, i32(to - data));
    else setSpan(spans, row, start - 1, i32(end - start) + 2);
    data = to;
  }
}

/**
 * Points at the text of adjacent columns, if that is already how `writeLines` would write them. Returns false at the
 * first row where it may not be.
 */
export function readVerbatim(grid: Grid, first: i32, count: i32, selection: usize, rows: i32, to: usize): bool {
  const index = grid.index + (first << 2);
  const commas = i8x16.splat(i8(COMMA));
  const spaces = i8x16.splat(i8(SPACE));
  const quotes = i8x16.splat(i8(QUOTE));
  const backslashes = i8x16.splat(i8(BACKSLASH));
  const returns = i8x16.splat(i8(CR));
  for (let row = 0; row < rows; row++) {
    const cell = intAt(grid.rowStarts, intAt(selection, row));
    const start = usize(intAt(index, cell) + 1);
    let length = intAt(index, cell + count) - i32(start);
    if (!grid.isCanonical && !grid.isPlain) {
      length -= i32(length > 0 && byteAt(start + length - 1) == CR);
      if (byteAt(start) == SPACE || byteAt(start + length - 1) == SPACE) return false;
      for (let done = 0; done < length; done += 16) {
        const text = v128.load(start + done);
        const besideComma = v128.or(
          i8x16.eq(v128.load(start + done - 1), commas),
          i8x16.eq(v128.load(start + done + 1), commas),
        );
        const marks = v128.or(v128.or(i8x16.eq(text, quotes), i8x16.eq(text, backslashes)), i8x16.eq(text, returns));
        const odd = v128.or(marks, v128.and(i8x16.eq(text, spaces), besideComma));
        if (i8x16.bitmask(odd) & laneMask(length - done)) return false;
      }
    }
    setSpan(to, row, start, length);
  }
  return true;
}

/** The address at which each row starts. */
export function readRowStarts(grid: Grid, selection: usize, rows: i32, to: usize): void {
  for (let row = 0; row < rows; row++) {
    setInt(to, row, intAt(grid.index, intAt(grid.rowStarts, intAt(selection, row))) + 1);
  }
}
