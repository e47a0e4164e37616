import type { Dialect } from "../../engine/batch/grid.js";
import { RowRule } from "../../kernels/layout.js";
import type { RecordsLayout } from "../text/preamble.js";

export const ESCAPES = ['"', "\\"] as const;

export interface CsvLayout extends RecordsLayout {
  delimiter: string;
  quotes: boolean;
  /** Whether a program wrote each line as a row, so that one of bare separators is a row too. */
  keepsBlankRows?: boolean;
  /** What comes before a quote inside quotes. If "unknown" it is a quote, until a row makes sense only with a backslash. */
  escape?: (typeof ESCAPES)[number] | "unknown";
  /** The header's line, which is passed over wherever it comes again. True if it is the names with delimiters between. */
  header?: string | true;
  /** Whether empty cells after the last column are dropped. */
  dropsTrailing?: boolean;
  /** Whether the cells that a short row lacks are NULL. */
  padsRows?: boolean;
  /** Whether it is an error if the lines of a quoted cell would each be a row. */
  doubtsQuotes?: boolean;
  /** What becomes of a first or last row that is labelled as totals. By default it is a row like any other. */
  totals?: "check" | "skip";
}

export function dialectOf(layout: CsvLayout, names: readonly string[]): Dialect {
  const { delimiter, quotes, header } = layout;
  const rules =
    (layout.dropsTrailing || layout.padsRows ? RowRule.DropsTrailing : 0) |
    (layout.padsRows ? RowRule.TakesShort : 0) |
    (layout.escape === "\\" ? RowRule.Backslashes : 0) |
    (layout.escape === "unknown" ? RowRule.DoubtsBackslashes : 0) |
    (layout.doubtsQuotes ? RowRule.DoubtsQuotedRows : 0);
  return { delimiter, quotes, rules, header: header === true ? names.join(delimiter) : header };
}
