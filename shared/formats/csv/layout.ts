import type { Dialect } from "../../engine/batch/grid.js";
import type { RecordsLayout } from "../text/preamble.js";

/** How to read the numbers of one column, in a file that may have decimal commas. */
export interface ColumnDecimals {
  /** A column of words is left as written, unless it is declared a number. */
  isWords: boolean;
  /** Whether `1.234` is a thousand and more, and `1,234` a fraction. */
  isCommaSure: boolean;
  /** The message for a number in the column that nothing in the file settles. */
  doubt?: string;
  /** The spellings, as bits, that a sample cannot vouch for. */
  unvouched?: number;
}

export interface CsvLayout extends RecordsLayout, Dialect {
  /** Whether a program wrote each line as a row, so that one of bare separators is a row too. */
  keepsBlankRows?: boolean;
  decimals?: ColumnDecimals[];
}
