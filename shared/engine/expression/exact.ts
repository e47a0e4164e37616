/** Exact arithmetic on vectors: a kernel for the rows that fit 64 bits, and big integers for the others. */
import type { Arena } from "../../kernels/arena.js";
import { MAX_SCALE, type Operation } from "../../kernels/core/operations.js";
import { bytes, int64s, kernels, type Pointer } from "../../kernels/heap.js";
import { NULL_SCALE, SPAN_BYTES } from "../../kernels/layout.js";
import { toSpans } from "../batch/convert.js";
import {
  type ExactVector,
  gather,
  readStrings,
  rowAt,
  type Selection,
  type Spans,
  selectionOf,
  textVector,
  type Vector,
  writeStrings,
} from "../batch/vector.js";
import { calculateDecimals, calculateDoubles, type Decimal, formatDecimal, parseDecimal } from "./decimal.js";

/** An exact vector, in which the `hard` rows read as NULL. Their text is in `spans`, for `parseDecimal`. */
export interface ExactCells extends ExactVector {
  hard: Selection;
  spans: Spans;
}

/** An exact vector, and the values of the rows that it cannot hold, which read as NULL in it. */
export interface Numbers {
  values: Pointer;
  scales: Pointer;
  wide: Map<number, Decimal | number>;
}

export type OnMisfit = (row: number, text: string) => void;

export function readExact(vector: Vector, rows: number, arena: Arena): ExactCells {
  if (vector.form === "exact") return { ...vector, hard: { rows: 0, count: 0 }, spans: 0 };
  const spans = toSpans(vector, "double", rows, arena);
  const [values, scales, hard] = [arena.take(8 * rows), arena.take(rows), arena.take(4 * rows)];
  const count = kernels.parseExact(spans, rows, values, scales, hard);
  return { form: "exact", values, scales, hard: { rows: hard, count }, spans };
}

function setNumber({ values, scales, wide }: Numbers, row: number, value: Decimal | number | null): void {
  if (value === null || Number.isNaN(value)) return;
  if (typeof value === "number" || value.scale > MAX_SCALE || BigInt.asIntN(64, value.digits) !== value.digits) {
    wide.set(row, value);
  } else {
    int64s[(values >> 3) + row] = value.digits;
    bytes[scales + row] = value.scale;
  }
}

export function numberAt({ values, scales, wide }: Numbers, row: number): Decimal | number | null {
  const scale = bytes[scales + row];
  return scale === NULL_SCALE ? (wide.get(row) ?? null) : { digits: int64s[(values >> 3) + row], scale };
}

/** A cell that is no number becomes NULL, and is passed to `onMisfit`. */
export function toNumbers(vector: Vector, rows: number, arena: Arena, onMisfit: OnMisfit): Numbers {
  const { values, scales, hard, spans } = readExact(vector, rows, arena);
  const numbers: Numbers = { values, scales, wide: new Map() };
  if (hard.count === 0) return numbers;
  const texts = readStrings(gather(spans, SPAN_BYTES, hard, arena), hard.count, arena) as string[];
  for (const [item, text] of texts.entries()) {
    const value = parseDecimal(text);
    if (value === undefined) onMisfit(rowAt(hard, item), text);
    else setNumber(numbers, rowAt(hard, item), value);
  }
  return numbers;
}

const spell = (value: Decimal | number): string => (typeof value === "number" ? String(value) : formatDecimal(value));

/** A value has the same text in either form, so it does not matter which other rows share its batch. */
export function fromNumbers({ values, scales, wide }: Numbers, rows: number, arena: Arena): Vector {
  const vector: ExactVector = { form: "exact", values, scales };
  if (wide.size === 0) return vector;
  const spans = toSpans(vector, "decimal", rows, arena);
  const texts = writeStrings([...wide.values()].map(spell), arena);
  kernels.scatter64(texts, selectionOf([...wide.keys()], arena).rows, wide.size, spans);
  return textVector(spans);
}

function calculateRow(operation: Operation, a: Decimal | number, b: Decimal | number): Decimal | number | null {
  if (typeof a !== "number" && typeof b !== "number") return calculateDecimals(operation, a, b);
  const value = calculateDoubles(operation, Number(spell(a)), Number(spell(b)));
  return parseDecimal(String(value)) ?? null;
}

export function calculateNumbers(operation: Operation, a: Numbers, b: Numbers, rows: number, arena: Arena): Numbers {
  const result: Numbers = { values: arena.take(8 * rows), scales: arena.take(rows), wide: new Map() };
  const hard = { rows: arena.take(4 * rows), count: 0 };
  const { values, scales } = result;
  hard.count = kernels.calculateExact(
    operation,
    a.values,
    a.scales,
    b.values,
    b.scales,
    rows,
    values,
    scales,
    hard.rows,
  );
  const redo = (row: number): void => {
    const [left, right] = [numberAt(a, row), numberAt(b, row)];
    if (left !== null && right !== null) setNumber(result, row, calculateRow(operation, left, right));
  };
  for (let item = 0; item < hard.count; item++) redo(rowAt(hard, item));
  for (const row of a.wide.keys()) redo(row);
  for (const row of b.wide.keys()) if (!a.wide.has(row)) redo(row);
  return result;
}

/** The same value in every row. */
export function repeatExact(digits: bigint, scale: number, rows: number, arena: Arena): ExactVector {
  const [values, scales] = [arena.take(8 * rows), arena.take(rows)];
  int64s.fill(digits, values >> 3, (values >> 3) + rows);
  bytes.fill(scale, scales, scales + rows);
  return { form: "exact", values, scales };
}

/** Whole numbers that a double holds exactly. Anything else, such as NaN, becomes NULL. */
export function writeIntegers(integers: readonly (number | null)[], arena: Arena): ExactVector {
  const [values, scales] = [arena.take(8 * integers.length), arena.take(integers.length)];
  for (let row = 0; row < integers.length; row++) {
    const value = integers[row];
    const isInteger = value !== null && Number.isSafeInteger(value);
    bytes[scales + row] = isInteger ? 0 : NULL_SCALE;
    if (isInteger) int64s[(values >> 3) + row] = BigInt(value);
  }
  return { form: "exact", values, scales };
}
