import type { Dialect } from "../../engine/batch/grid.js";
import type { TextLayout } from "../text/byte-stream.js";

export interface CsvLayout extends TextLayout, Dialect {
  /** The offset of the first row after any byte-order mark and header. */
  dataStart: number;
}
