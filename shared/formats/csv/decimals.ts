import type { RowSource } from "../../engine/batch/batch.js";
import type { Rejects } from "../../engine/batch/rejects.js";
import type { Spans } from "../../engine/batch/vector.js";
import type { Arena } from "../../kernels/arena.js";
import { DecimalSpelling } from "../../kernels/core/csv/decimal-spelling.js";
import { int32s, kernels } from "../../kernels/heap.js";
import { InputError, quoted } from "../../model/errors.js";
import { type Column, isNumeric } from "../../model/types.js";
import type { ColumnDecimals } from "./layout.js";

const { Comma, Grouped, DoubtfulComma, DoubtfulPoint } = DecimalSpelling;

export const SPELLINGS = DoubtfulPoint + 1;

export const bitsOf = (...spellings: DecimalSpelling[]): number =>
  spellings.reduce((bits, spelling) => bits | (1 << spelling), 0);

/** The spellings that a decimal comma would change. */
export const CHANGEABLE = bitsOf(Comma, Grouped, DoubtfulComma, DoubtfulPoint);

/** How many of the cells have each DecimalSpelling. */
export function countSpellings(cells: Spans, rows: number, arena: Arena): Int32Array {
  const at = arena.take(4 * SPELLINGS);
  const counts = int32s.subarray(at >> 2, (at >> 2) + SPELLINGS).fill(0);
  kernels.countSpellings(cells, rows, at);
  return counts;
}

/** Gives numbers a decimal point. A column in doubt is an error where its values count, and as payload is left as is. */
export function withDecimalCommas(
  source: RowSource,
  decimals: readonly ColumnDecimals[] | undefined,
  columns: readonly Column[],
  rejects: Rejects,
): RowSource {
  if (!decimals) return source;
  return {
    positions: source.positions,
    column(index, pick, arena) {
      const vector = source.column(index, pick, arena);
      const { name, type } = columns[index];
      const { isWords, isCommaSure, doubt, unvouched = 0 } = decimals[index];
      const holdsNumbers = isNumeric(type) || (type === "untyped" && !isWords);
      if (vector.form !== "text" || !(holdsNumbers || (type === "untyped" && unvouched))) return vector;
      if (doubt && !rejects.isIgnoring) {
        throw new InputError("AMBIGUOUS_NUMBER", doubt, {
          hint: "Say what comes before a fraction in this file, with --decimal-mark ',' or --decimal-mark '.'.",
        });
      }
      const { spans } = vector;
      const counts = countSpellings(spans, pick.count, arena);
      const seen = counts.reduce((bits, count, spelling) => (count > 0 ? bits | bitsOf(spelling) : bits), 0);
      // Whoever asked for a sample answers this by opening the table again, without one.
      if (seen & unvouched) {
        throw new InputError("COLUMNS_CHANGE", `The start of the file does not settle column ${quoted(name)}`);
      }
      if (holdsNumbers && seen & CHANGEABLE) {
        kernels.respellDecimals(spans, pick.count, isCommaSure, arena.take(kernels.totalLength(spans, pick.count)));
      }
      return vector;
    },
  };
}
