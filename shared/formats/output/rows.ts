import { parseDouble } from "../../engine/batch/convert.js";
import { foldTree, parseNested } from "../../engine/batch/nested.js";
import { readStrings } from "../../engine/batch/vector.js";
import type { Row, Value } from "../../model/options.js";
import { type Column, type DataType, isNested, isNumeric } from "../../model/types.js";
import { type Result, typedCells } from "./result.js";

/** Text this short has too few digits for a double to round it. */
const SAFE_LENGTH = 15;

/** A number where a double holds it; otherwise a bigint, or for a decimal its digits as text. */
function toNumber(text: string, type: DataType): Value {
  const value = parseDouble(text);
  if (value === undefined) return text;
  if (value === null || type === "double" || text.length <= SAFE_LENGTH) return value;
  if (/^[+-]?\d+$/.test(text)) return Number.isSafeInteger(value) ? value : BigInt(text);
  const digitsOf = (spelling: string): string => spelling.replace(/e.*|\D/gi, "").replace(/^0+/, "");
  const shortest = digitsOf(String(value));
  return digitsOf(text) === shortest.padEnd(digitsOf(text).length, "0") ? value : text;
}

function toValue(text: string | null, type: DataType): Value {
  if (text === null) return null;
  if (isNumeric(type)) return toNumber(text, type);
  return type === "boolean" && /^(true|false)$/i.test(text) ? text.length === 4 : text;
}

function toNestedValue(text: string | null, type: DataType): Value {
  return foldTree<Value>(text && parseNested(text, type), type, toValue, (children, names) =>
    names ? Object.fromEntries(names.map((name, place) => [name, children[place]])) : children,
  );
}

/** The result as objects, a batch at a time. Dates and times stay as written, since a `Date` would lose nanoseconds. */
export async function* resultRows(result: Result, settled: readonly Column[]): AsyncIterable<Row[]> {
  // Copying a template gives all rows one shape, and makes even `__proto__` an ordinary field.
  const template: Row = Object.fromEntries(settled.map(({ name }) => [name, null]));
  for await (const { rows, columns, arena } of typedCells(result, settled)) {
    const objects = Array.from({ length: rows }, () => ({ ...template }));
    for (const [index, { name, type }] of settled.entries()) {
      const texts = readStrings(columns[index], rows, arena);
      const convert = isNested(type) ? toNestedValue : toValue;
      for (let row = 0; row < rows; row++) objects[row][name] = convert(texts[row], type);
    }
    yield objects;
  }
}
