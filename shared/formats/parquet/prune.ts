/**
 * Skips the row groups whose statistics prove that a filter passes none of their rows.
 *
 * The least and greatest values go through the engine's own comparisons, so the two cannot disagree. Statistics leave
 * out NULL and NaN, and those pass no comparison, negated or not.
 */

import { isUtf8 } from "node:buffer";
import type { Statistics } from "hyparquet";
import { evaluateConstant } from "../../engine/expression/constant.js";
import { InputError } from "../../model/errors.js";
import type { Expression, Literal } from "../../model/expression.js";
import { type Column, isNumeric, isTemporal } from "../../model/types.js";
import { columnInFile } from "../table-columns.js";
import type { Chunk, RowGroup } from "./footer.js";
import type { Field, Leaf } from "./schema.js";
import { spellInteger } from "./spell.js";

const NEGATED: Record<string, string> = { "=": "<>", "<>": "=", "<": ">=", "<=": ">", ">": "<=", ">=": "<" };
const MIRRORED: Record<string, string> = { "=": "=", "<>": "<>", "<": ">", "<=": ">=", ">": "<", ">=": "<=" };
/** hyparquet gives a decimal's statistics as doubles, from which this many units come back exactly. */
const MAX_EXACT_UNITS = 2 ** 49;

function spellBound(leaf: Leaf, value: Statistics["min"]): string | undefined {
  const { meaning, scale, stored } = leaf;
  if (meaning === "text")
    return value instanceof Uint8Array && isUtf8(value) ? Buffer.from(value).toString() : undefined;
  if (meaning === "boolean") return typeof value === "boolean" ? String(value) : undefined;
  if (typeof value !== "bigint" && (typeof value !== "number" || Number.isNaN(value))) return undefined;
  if (meaning === "float") return String(value);
  if (stored.converted_type === "DECIMAL") {
    const units = Math.round(Number(value) * 10 ** scale);
    return meaning === "decimal" && Math.abs(units) <= MAX_EXACT_UNITS ? spellInteger(leaf, BigInt(units)) : undefined;
  }
  return leaf.type !== "string" && meaning !== "float16" ? spellInteger(leaf, BigInt(value)) : undefined;
}

function boundsOf(leaf: Leaf, { statistics = {} }: Chunk): [least: Literal, greatest: Literal] | undefined {
  // The fields of older writers are in signed order, which is wrong for text and for unsigned integers.
  const isSigned = !leaf.meaning.startsWith("uint") && !leaf.stored.type.endsWith("BYTE_ARRAY");
  const least = spellBound(leaf, statistics.min_value ?? (isSigned ? statistics.min : undefined));
  const greatest = spellBound(leaf, statistics.max_value ?? (isSigned ? statistics.max : undefined));
  if (least === undefined || greatest === undefined) return undefined;
  return [
    { kind: "literal", text: least, type: leaf.type },
    { kind: "literal", text: greatest, type: leaf.type },
  ];
}

function isFalse(name: string, bound: Literal, value: Literal): boolean {
  try {
    return evaluateConstant({ kind: "call", name, args: [bound, value], type: "boolean" }) === "false";
  } catch (error) {
    // A bound that the engine cannot compare, such as an endless date, proves nothing.
    if (error instanceof InputError) return false;
    throw error;
  }
}

/** Whether `column NAME value` may be true for some row. */
function mayCompare(leaf: Leaf, chunk: Chunk, name: string, value: Expression): boolean {
  if (Number(chunk.statistics?.null_count) === chunk.entries) return false;
  // Text that is compared with a number is not in the order of its statistics.
  const keepsOrder = value.type === leaf.type || isNumeric(leaf.type) || isTemporal(leaf.type);
  const bounds = boundsOf(leaf, chunk);
  if (!bounds || value.kind !== "literal" || !keepsOrder) return true;
  const [least, greatest] = bounds;
  if (name === "=") return !isFalse("<=", least, value) && !isFalse(">=", greatest, value);
  if (name === "<>") return !isFalse(name, least, value) || !isFalse(name, greatest, value);
  return !isFalse(name, name.startsWith("<") ? least : greatest, value);
}

/** `columns` are the file's, with the table's types. */
export function groupFilter(
  filter: Expression,
  fields: readonly Field[],
  columns: readonly Column[],
): (group: RowGroup) => boolean {
  const names = columns.map((column) => column.name);

  /** Statistics are in the order of the stored type, so they say nothing of a column that is read as another. */
  function leafOf(expression: Expression | undefined): Leaf | undefined {
    const field = expression?.kind === "column" ? fields[columnInFile(names, expression.name)] : undefined;
    return field?.kind === "leaf" && field.type === expression?.type ? field : undefined;
  }

  /** Whether the condition may have the `wanted` value for some row. */
  function mayBe(wanted: boolean, condition: Expression, group: RowGroup): boolean {
    if (condition.kind !== "call") return true;
    const { name, args } = condition;
    if (name === "not") return mayBe(!wanted, args[0], group);
    if (name === "and" || name === "or") {
      return args[(name === "and") === wanted ? "every" : "some"]((arg) => mayBe(wanted, arg, group));
    }
    const isMirrored = Object.hasOwn(MIRRORED, name) && args[0].kind === "literal";
    const [column, ...values] = isMirrored ? args.toReversed() : args;
    const leaf = leafOf(column);
    if (!leaf) return true;
    const chunk = group.chunks[leaf.index];
    if (name === "isnull") return Number(chunk.statistics?.null_count) !== (wanted ? 0 : chunk.entries);
    if (name === "in") return !wanted || values.some((value) => mayCompare(leaf, chunk, "=", value));
    if (!Object.hasOwn(MIRRORED, name)) return true;
    const operator = isMirrored ? MIRRORED[name] : name;
    return mayCompare(leaf, chunk, wanted ? operator : NEGATED[operator], values[0]);
  }

  return (group) => mayBe(true, filter, group);
}
