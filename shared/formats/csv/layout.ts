import type { Dialect } from "../../engine/batch/grid.js";
import type { RecordsLayout } from "../text/preamble.js";

export interface CsvLayout extends RecordsLayout, Dialect {
  /** Whether a program wrote each line as a row, so that one of bare separators is a row too. */
  keepsBlankRows?: boolean;
}
