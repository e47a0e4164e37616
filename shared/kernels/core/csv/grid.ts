import { RowStop } from "../../layout";
import { CR, SPACE } from "../characters";

/** `\N`, as a 16-bit load sees it. */
export const NULL_MARK = 0x4e5c;

/** What does not count around an unquoted cell. */
export function isBlank(byte: u32): bool {
  return byte == SPACE || byte == CR;
}

/** A bit for each of 64 bytes that equals `byte`. @inline */
export function matches(a: v128, b: v128, c: v128, d: v128, byte: v128): u64 {
  const low = u32(i8x16.bitmask(i8x16.eq(a, byte)) | (i8x16.bitmask(i8x16.eq(b, byte)) << 16));
  const high = u32(i8x16.bitmask(i8x16.eq(c, byte)) | (i8x16.bitmask(i8x16.eq(d, byte)) << 16));
  return u64(low) | (u64(high) << 32);
}

/** The rows and cells of one stretch of delimited text. */
@unmanaged
export class Grid {
  columns: i32;
  delimiter: usize;
  width: i32;
  /** A byte that UTF-8 never holds, if quotes mean nothing. */
  quote: i32;
  /** Lines that the engine wrote, among which a blank one is a row of NULLs. */
  isCanonical: bool;
  /** RowRule bits. */
  rules: i32;
  /** The text of a line that is no row wherever it comes, if `headerLength` is not 0. */
  header: usize;
  headerLength: i32;
  /** For each byte, whether a line that starts with it may be blank, or a header after a byte-order mark. */
  leads: usize;

  index: usize;
  cells: i32;
  isRegular: bool;
  /** Whether every cell is its own value, or empty. */
  isPlain: bool;
  /** Whether any quote may be other than the first or last byte of its cell. */
  hasInnerQuotes: bool;
  hasQuotedLines: bool;
  /** The first closing quote that cannot be one. */
  badQuote: usize;
  delimiterFreeFrom: usize;

  /** For each row of the current batch, the number of its first cell. */
  rowStarts: usize;
  /** If any row of the current batch is short, the number of cells of each. */
  rowWidths: usize;
  hasShortRows: bool;
  nextCell: i32;
  stop: RowStop;
  stopCells: i32;
}
