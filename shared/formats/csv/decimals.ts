import { range } from "../../model/collections.js";
import { InputError, quoted } from "../../model/errors.js";
import { checkChoice } from "../../model/quantities.js";
import type { DecimalCommas } from "./layout.js";

const NUMBER = /^[-+]?(\d{1,3}(\.\d{3})+|\d+)([.,]\d+)?(e[-+]?\d+)?$/i;
const MISSING = /^(na|n\/a|null|nan|)$/i;
/** Either a fraction or a number of thousands. */
const EITHER = /^[-+]?[1-9]\d{0,2}[.,]\d{3}$/;

/** A comma in a number is a decimal one in a file of semicolons, or where the user says so. */
export function decimalCommasOf(
  rows: readonly string[][],
  delimiter: string,
  stated: string | undefined,
  label: string,
): DecimalCommas | undefined {
  const mark = stated === undefined ? undefined : checkChoice("--decimal-mark", stated, [",", "."]);
  if (mark ? mark === "." : delimiter !== ";") return undefined;
  const columns = range(rows[0]?.length ?? 0).map((index) =>
    rows.map((cells) => cells[index] ?? "").filter((cell) => !MISSING.test(cell)),
  );
  const isText = columns.map((cells) => 2 * cells.filter((cell) => NUMBER.test(cell)).length < cells.length);
  const textColumns = range(columns.length).filter((index) => isText[index]);
  if (mark) return { groupsWithPoints: true, textColumns };

  const numbers = columns.flatMap((cells, index) => (isText[index] ? [] : cells.filter((cell) => NUMBER.test(cell))));
  const certain = numbers.filter((cell) => !EITHER.test(cell));
  const hasCommas = certain.some((cell) => cell.includes(","));
  const hasPoints = certain.some((cell) => /^[^.,]*\.[^.,]*$/.test(cell));
  const doubtful = numbers.find((cell) => EITHER.test(cell) && (cell.includes(",") || !hasPoints));
  if (doubtful && !hasCommas) {
    throw new InputError(
      "AMBIGUOUS_NUMBER",
      `${label} holds ${quoted(doubtful)}, which may be a fraction or thousands`,
      {
        hint: "Say what comes before a fraction in this file, with --decimal-mark ',' or --decimal-mark '.'.",
      },
    );
  }
  return { groupsWithPoints: hasCommas && !hasPoints, textColumns };
}
