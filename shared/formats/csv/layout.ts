import type { Dialect } from "../../engine/batch/grid.js";
import type { RecordsLayout } from "../text/preamble.js";

export interface DecimalCommas {
  /** Whether `1.234` is a thousand and more, even with no comma after it. */
  groupsWithPoints: boolean;
  /** The columns of words, which are left as written. */
  textColumns: number[];
}

export interface CsvLayout extends RecordsLayout, Dialect {
  /** Whether a program wrote each line as a row, so that one of bare separators is a row too. */
  keepsBlankRows?: boolean;
  decimalCommas?: DecimalCommas;
}
