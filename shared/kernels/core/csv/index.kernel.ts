/**
 * Finds the separators of delimited text, 64 bytes at a time, then groups them into rows.
 *
 * The index holds the address of each separator's last byte, after one entry for the byte before the text. So cell `i`
 * always starts at `index[i] + 1`.
 */
import { RowStop } from "../../layout";
import { byteAt, intAt, setInt } from "../bytes";
import { LF, QUOTE, SPACE } from "../characters";
import { allocateCleared } from "../memory";
import { Grid, isBlank, matches } from "./grid";

export function createGrid(columns: i32, delimiter: usize, width: i32, quotes: bool, verbatim: bool): Grid {
  const grid = changetype<Grid>(allocateCleared(offsetof<Grid>()));
  grid.columns = columns;
  grid.delimiter = delimiter;
  grid.width = width;
  grid.quote = quotes ? QUOTE : -1;
  grid.isCanonical = verbatim;
  return grid;
}

/** Bit `i` of the result is the parity of bits 0 to `i`. @inline */
function prefixParity(bits: u64): u64 {
  bits ^= bits << 1;
  bits ^= bits << 2;
  bits ^= bits << 4;
  bits ^= bits << 8;
  bits ^= bits << 16;
  return bits ^ (bits << 32);
}

/** Keeps the candidates at which a whole delimiter of several bytes ends, without overlaps: `:::` holds one `::`. */
function wholeDelimiters(grid: Grid, chunk: usize, candidates: u64): u64 {
  let whole: u64 = 0;
  for (; candidates; candidates &= candidates - 1) {
    const start = chunk + usize(ctz(candidates)) + 1 - grid.width;
    if (start < grid.delimiterFreeFrom) continue;
    let same = 0;
    while (same < grid.width && byteAt(start + same) == byteAt(grid.delimiter + same)) same++;
    if (same < grid.width) continue;
    whole |= candidates & -candidates;
    grid.delimiterFreeFrom = start + grid.width;
  }
  return whole;
}

/** The start of the cell around `at`, given the separators already indexed and those of this chunk. */
function cellStart(at: u64, chunk: usize, separators: u64, written: usize): usize {
  const earlier = separators & (at - 1);
  return earlier ? chunk + 64 - usize(clz(earlier)) : load<usize>(written - 4) + 1;
}

/** Looks from the end, so that many quotes after a long run of spaces do not each go over it. */
function isAllSpaces(from: usize, to: usize): bool {
  while (from < to && byteAt(to - 1) == SPACE) to--;
  return from == to;
}

/**
 * Judges a closing quote that no separator follows. `"Weird Al" Yankovic` is harmless and stays as written. But if the
 * quotes hid a separator, this is most likely a stray opening quote that met an unrelated one and swallowed rows.
 */
function hidesSeparator(grid: Grid, start: usize, close: usize): bool {
  let next = close + 1;
  while (isBlank(byteAt(next))) next++;
  const first = byteAt(grid.delimiter);
  if (byteAt(next) == LF || byteAt(next) == first || byteAt(close + 1) == first) return false;
  for (let at = start; at < close; at++) if (byteAt(at) == LF || byteAt(at) == first) return true;
  return false;
}

/** A space, a quote, a backslash and a carriage return, each at the place of its low four bits; then a mask of those. */
const MARKS = memory.data<u64>([0x0000000000220020, 0x00000d5c00000000, 0x0f0f0f0f0f0f0f0f, 0x0f0f0f0f0f0f0f0f]);

/** The bytes that can make a cell's value differ from its text. @inline */
function marks(text: v128, table: v128, nibble: v128): v128 {
  return i8x16.eq(i8x16.swizzle(table, v128.and(text, nibble)), text);
}

/** Indexes `start..end`, which must begin at the start of a record. `index` needs `roomFor.textIndex`. */
export function indexText(grid: Grid, start: usize, end: usize, index: usize, rowStarts: usize): void {
  const delimiter = i8x16.splat(load<i8>(grid.delimiter + grid.width - 1));
  const lineFeed = i8x16.splat(i8(LF));
  const quote = i8x16.splat(i8(grid.quote));
  const table = v128.load(MARKS);
  const nibble = v128.load(MARKS, 16);
  const isWide = grid.width > 1;
  let written = index + 4;
  let lineFeedCount = 0;
  /** All ones while inside a quoted cell. */
  let carriedInside: u64 = 0;
  /** Whether the byte before the chunk is a separator or a closing quote, after which a quote may open. */
  let carriedOpening: u64 = 1;
  store<usize>(index, start - 1);
  grid.delimiterFreeFrom = start;
  grid.badQuote = usize.MAX_VALUE;
  grid.isPlain = true;
  grid.hasInnerQuotes = false;

  for (let chunk = start; chunk < end; chunk += 64) {
    const a = v128.load(chunk);
    const b = v128.load(chunk, 16);
    const c = v128.load(chunk, 32);
    const d = v128.load(chunk, 48);
    const present = end - chunk < 64 ? (u64(1) << u64(end - chunk)) - 1 : u64.MAX_VALUE;
    let lineFeeds = matches(a, b, c, d, lineFeed) & present;
    let separators = matches(a, b, c, d, delimiter) & present;
    if (isWide) separators = wholeDelimiters(grid, chunk, separators);
    separators |= lineFeeds;
    let opening = separators;

    const hasMark = v128.any_true(
      v128.or(
        v128.or(marks(a, table, nibble), marks(b, table, nibble)),
        v128.or(marks(c, table, nibble), marks(d, table, nibble)),
      ),
    );
    if (hasMark) grid.isPlain = false;
    if ((hasMark && matches(a, b, c, d, quote)) || carriedInside) {
      let quotes = matches(a, b, c, d, quote) & present;
      let inside = prefixParity(quotes) ^ carriedInside;
      // Parity is right up to the first quote that opens in the middle of a cell (`5" disk`). That one is plain text:
      // take it out and look again, until every opening quote starts its cell or doubles the quote before it.
      let excused: u64 = 0;
      while (true) {
        opening = separators | (quotes & ~inside);
        const strays = quotes & inside & ~((opening << 1) | carriedOpening | excused);
        if (!strays) break;
        const stray = strays & -strays;
        grid.hasInnerQuotes = true;
        if (isAllSpaces(cellStart(stray, chunk, separators & ~inside, written), chunk + usize(ctz(stray)))) {
          excused |= stray;
        } else {
          quotes ^= stray;
          inside ^= -stray;
        }
      }
      if (quotes & (((quotes & ~inside) << 1) | u64(chunk > start && byteAt(chunk - 1) == QUOTE)))
        grid.hasInnerQuotes = true;
      for (let open = quotes & ~inside & ~((separators | quotes) >> 1); open; open &= open - 1) {
        const close = chunk + usize(ctz(open));
        if (byteAt(close + 1) == QUOTE || close + 1 >= end || close > grid.badQuote) continue;
        if (hidesSeparator(grid, cellStart(open & -open, chunk, separators & ~inside, written), close)) {
          grid.badQuote = close;
        }
      }
      separators &= ~inside;
      lineFeeds &= ~inside;
      carriedInside = u64(i64(inside) >> 63);
    }
    carriedOpening = opening >> 63;
    lineFeedCount += i32(popcnt(lineFeeds));

    // Writing in fixed groups, past the last separator, avoids a branch that no processor could predict.
    const next = written + (usize(popcnt(separators)) << 2);
    for (let to = written; ; to += 48) {
      separators = writeFour(to, chunk, separators);
      separators = writeFour(to + 16, chunk, separators);
      separators = writeFour(to + 32, chunk, separators);
      if (!separators) break;
    }
    written = next;
  }
  grid.index = index;
  grid.rowStarts = rowStarts;
  grid.cells = i32((written - index) >> 2) - 1;
  grid.nextCell = 0;
  grid.isRegular = isRegular(grid, lineFeedCount);
}

/** @inline */
function writeFour(to: usize, chunk: usize, bits: u64): u64 {
  store<usize>(to, chunk + usize(ctz(bits)));
  bits &= bits - 1;
  store<usize>(to, chunk + usize(ctz(bits)), 4);
  bits &= bits - 1;
  store<usize>(to, chunk + usize(ctz(bits)), 8);
  bits &= bits - 1;
  store<usize>(to, chunk + usize(ctz(bits)), 12);
  return bits & (bits - 1);
}

/**
 * Whether every line has the right number of cells and is not blank. If each of the line feeds is found
 * where a row should end, none can be anywhere else.
 */
function isRegular(grid: Grid, lineFeeds: i32): bool {
  const columns = grid.columns;
  if (i64(lineFeeds) * columns > grid.cells) return false;
  const delimiter = byteAt(grid.delimiter);
  const index = grid.index;
  let previous = intAt(index, 0);
  for (let cell = columns; cell <= lineFeeds * columns; cell += columns) {
    const end = intAt(index, cell);
    if (byteAt(end) != LF) return false;
    const lead = byteAt(previous + 1);
    if ((lead <= SPACE || lead == delimiter) && !grid.isCanonical && isBlankRow(grid, cell - columns, cell))
      return false;
    previous = end;
  }
  grid.cells = lineFeeds * columns;
  return grid.badQuote > usize(previous);
}

/** Whether cells `first..end` hold nothing, as in an empty line or a spreadsheet's row of bare separators. @inline */
function isBlankRow(grid: Grid, first: i32, end: i32): bool {
  for (let cell = first; cell < end; cell++) {
    const stop = intAt(grid.index, cell + 1) - (cell + 1 < end ? grid.width - 1 : 0);
    for (let at = intAt(grid.index, cell) + 1; at < stop; at++) if (!isBlank(byteAt(at))) return false;
  }
  return true;
}

/**
 * Lists the first cell of each next row that starts before `limit`, and returns their count. It stops in front of a
 * bad row; `rowStop` then says why, and `skipRow` passes over it.
 */
export function findRows(grid: Grid, limit: usize, maxRows: i32): i32 {
  const index = grid.index;
  const columns = grid.columns;
  const cells = grid.cells;
  const rowStarts = grid.rowStarts;
  let first = grid.nextCell;
  let rows = 0;
  grid.stop = RowStop.None;
  if (grid.isRegular) {
    rows = min((cells - first) / columns, maxRows);
    while (rows > 0 && usize(intAt(index, first + (rows - 1) * columns) + 1) >= limit) rows--;
    let starts = i32x4(first, first + columns, first + 2 * columns, first + 3 * columns);
    for (let row = 0; row < rows; row += 4) {
      v128.store(rowStarts + (row << 2), starts);
      starts = i32x4.add(starts, i32x4.splat(4 * columns));
    }
    first += rows * columns;
  } else {
    while (rows < maxRows && usize(intAt(index, first) + 1) < limit) {
      let end = first + 1;
      while (end <= cells && byteAt(intAt(index, end)) != LF) end++;
      if (end > cells) break;
      if ((grid.isCanonical && end - first == columns) || !isBlankRow(grid, first, end)) {
        if (grid.badQuote < usize(intAt(index, end))) grid.stop = RowStop.BadQuote;
        else if (end - first != columns) grid.stop = RowStop.Ragged;
        grid.stopCells = end - first;
        if (grid.stop != RowStop.None) break;
        setInt(rowStarts, rows++, first);
      }
      first = end;
    }
  }
  grid.nextCell = first;
  return rows;
}

export function rowStop(grid: Grid): RowStop {
  return grid.stop;
}

/** The number of cells in the bad row. */
export function stopCells(grid: Grid): i32 {
  return grid.stopCells;
}

/** Makes the bad row a good one, by expecting its number of cells from here on. */
export function adoptRow(grid: Grid): void {
  grid.columns = grid.stopCells;
}

export function skipRow(grid: Grid): void {
  grid.nextCell += grid.stopCells;
}

/** The start of the first row that `findRows` has not listed. */
export function nextRowStart(grid: Grid): usize {
  return intAt(grid.index, grid.nextCell) + 1;
}
