/**
 * Numbers and times compare by the prefixes that order rows, so a filter and a ranking never disagree, and no cell is
 * converted to binary.
 */
import type { Arena } from "../../kernels/arena.js";
import { Order, Truth } from "../../kernels/core/expression/operations.js";
import { bytes, EVERY_ROW, kernels } from "../../kernels/heap.js";
import { KeyKind, Shape } from "../../kernels/layout.js";
import { quoted } from "../../model/errors.js";
import { type Expression, isNullLiteral } from "../../model/expression.js";
import { type DataType, isNested, isNumeric, isTemporal, typeName } from "../../model/types.js";
import type { Batch } from "../batch/batch.js";
import { toSpans } from "../batch/convert.js";
import {
  gather,
  gatherVector,
  rowAt,
  type Selection,
  type Spans,
  textVector,
  type Vector,
  writeStrings,
} from "../batch/vector.js";
import { type Encoding, encodeKeys, encodePrefixes } from "../keys/encode.js";
import { type Definition, type Definitions, describe, isTextual, typeError } from "./definition.js";
import { reportMisfits } from "./exact.js";
import type { Operand } from "./operand.js";
import { firstRow } from "./scalar.js";
import { withArena } from "./scratch.js";
import { type Codes, fromTruths, rowsWith, translate } from "./truths.js";

/** What two values are compared as. */
export type Basis = "decimal" | "double" | "timestamp" | "boolean" | "string";

export const encodingOf = (type: Basis): Encoding => ({
  type,
  kind: type === "timestamp" ? KeyKind.Time : type === "string" ? KeyKind.Text : KeyKind.Number,
  flags: 0,
});

function fits(text: string, basis: Basis): boolean {
  return withArena((arena) => {
    const vector = textVector(writeStrings([text], arena));
    const { fitting, misfits } = encodePrefixes(vector, encodingOf(basis), 1, arena);
    return basis === "double" ? misfits.count === 0 : fitting > 0;
  });
}

function lookalikes(spans: Spans, { rows, count }: Selection, basis: Basis, arena: Arena): Selection {
  const found = arena.take(4 * count);
  const shape = basis === "timestamp" ? Shape.Date : Shape.Code;
  return { rows: found, count: kernels.selectLookalikes(spans, rows, count, shape, found) };
}

const looksLikeDate = (text: string): boolean =>
  withArena(
    (arena) => lookalikes(writeStrings([text], arena), { rows: EVERY_ROW, count: 1 }, "timestamp", arena).count > 0,
  );

const stringConstant = (arg: Expression): string | null =>
  arg.kind === "literal" && arg.type === "string" ? arg.text : null;

function typedBasis(types: DataType[]): Basis | undefined {
  if (types.every(isNumeric)) return types.includes("double") ? "double" : "decimal";
  if (types.every(isTemporal)) return "timestamp";
  if (types.every((type) => type === "boolean")) return "boolean";
  return types.every((type) => isNested(type) && typeName(type) === typeName(types[0])) ? "string" : undefined;
}

/**
 * The bases to try for each row, until one suits both of its values. A typed side decides alone. Untyped cells go by
 * what they hold, row by row, and so never by what other rows hold.
 */
export function basesFor(left: Expression, right: Expression, isOrdered: boolean): Basis[] {
  if (isNullLiteral(left) || isNullLiteral(right)) return ["string"];
  const types = [left.type, right.type].filter((type) => !isTextual(type));
  const text = stringConstant(left) ?? stringConstant(right);
  if (types.length > 0) {
    const basis = typedBasis(types);
    const isComparable = basis === "string" ? !isOrdered && types.length === 2 : basis !== undefined;
    if (!basis || !isComparable || (text !== null && basis !== "boolean" && !fits(text, basis))) {
      throw typeError(`Cannot compare ${describe(left)} with ${describe(right)}`);
    }
    return [basis];
  }
  if (left.type === right.type) return left.type === "untyped" ? ["decimal", "timestamp", "string"] : ["string"];
  if (text !== null && fits(text, "timestamp")) return ["timestamp", "string"];
  if (text !== null && isOrdered && looksLikeDate(text)) {
    throw typeError(
      `${quoted(text)} would be ordered as text`,
      "Write a date as yyyy-MM-dd, and give the file's own form with --date-format.",
    );
  }
  return text !== null && isOrdered && fits(text, "decimal") ? ["decimal", "string"] : ["string"];
}

/** One side's values. A constant has one, and a step of 0. */
export interface Side {
  vector: Vector;
  type: DataType;
  step: number;
}

export function sideOf(operand: Operand, basis: Basis, batch: Batch): Side {
  const step = Number(operand.constant === undefined);
  const own = step ? batch : firstRow(batch);
  const vector = basis === "boolean" ? fromTruths(operand.test(own), own.rows, own.arena) : operand.evaluate(own);
  return { vector, type: operand.type, step };
}

export const pickSide = (side: Side, pick: Selection, arena: Arena): Side =>
  side.step ? { ...side, vector: gatherVector(side.vector, pick, arena) } : side;

/**
 * Cells that do not fit the only basis are bad. Where text is the last resort, only those that look like a number or a
 * time are, such as `1,234` or `03/09/2024`: as text they would compare wrongly, and in silence.
 */
export function rejectMisfits(
  operand: Operand,
  { vector }: Side,
  { basis, isLast, rows }: Misfits,
  batch: Batch,
): void {
  if (vector.form !== "text" || rows.count === 0) return;
  const bad = isLast ? rows : lookalikes(vector.spans, rows, basis, batch.arena);
  reportMisfits(vector.spans, bad, operand.onMisfit(batch, basis === "timestamp" ? "time" : "number"));
}

export interface Misfits {
  basis: Basis;
  isLast: boolean;
  rows: Selection;
}

type OnMisfits = (side: number, misfits: Misfits) => void;

function compareSides(sides: Side[], [basis, ...later]: Basis[], rows: number, arena: Arena, reject: OnMisfits): Codes {
  const [a, b] = sides;
  const orders = arena.take(rows);
  if (basis === "string") {
    const [left, right] = sides.map(({ vector, type, step }) => toSpans(vector, type, step ? rows : 1, arena));
    kernels.compareSpans(left, a.step, right, b.step, rows, false, orders);
    return orders;
  }
  const [x, y] = [a.vector, b.vector];
  if (basis !== "double" && x.form === "exact" && y.form === "exact") {
    if (kernels.compareExact(x.values, x.scales, a.step, y.values, y.scales, b.step, rows, orders)) return orders;
  }
  const encoding = encodingOf(basis);
  const prefixes = sides.map(({ vector, step }) => encodePrefixes(vector, encoding, step ? rows : 1, arena));
  if (kernels.compareWords(prefixes[0].words, a.step, prefixes[1].words, b.step, rows, orders) && basis !== "double") {
    const [left, right] = sides.map(({ vector, step }) => encodeKeys(vector, encoding, step ? rows : 1, arena));
    kernels.compareSpans(left, a.step, right, b.step, rows, true, orders);
  }
  if (prefixes.every(({ misfits }) => misfits.count === 0)) return orders;
  for (const [side, { misfits }] of prefixes.entries()) {
    reject(side, { basis, isLast: later.length === 0, rows: misfits });
    if (later.length === 0) continue;
    if (sides[side].step === 0 && misfits.count > 0) bytes.fill(Order.Undecided, orders, orders + rows);
    else for (let item = 0; item < misfits.count; item++) bytes[orders + rowAt(misfits, item)] = Order.Undecided;
  }
  if (later.length === 0) return orders;
  const open = rowsWith(orders, [Order.Undecided], rows, arena);
  const picked = sides.map((side) => pickSide(side, open, arena));
  const rejectPicked: OnMisfits = (side, misfits) => {
    const inWhole = sides[side].step ? gather(open.rows, 4, misfits.rows, arena) : misfits.rows.rows;
    reject(side, { ...misfits, rows: { ...misfits.rows, rows: inWhole } });
  };
  kernels.scatter8(compareSides(picked, later, open.count, arena, rejectPicked), open.rows, open.count, orders);
  return orders;
}

/** Gives an Order for each row. */
export function compileOrders(operands: Operand[], isOrdered: boolean): (batch: Batch) => Codes {
  const bases = basesFor(operands[0].expression, operands[1].expression, isOrdered);
  const areCells = bases.length > 2;
  return (batch) => {
    const { rows, arena } = batch;
    if (rows === 0) return arena.take(0);
    const sides = operands.map((operand) => sideOf(operand, bases[0], batch));
    const orders = compareSides(sides, bases, rows, arena, (side, misfits) => {
      // Two cells that are written alike are equal, whatever they mean.
      if (isOrdered || !areCells) rejectMisfits(operands[side], sides[side], misfits, batch);
    });
    if (areCells) {
      const [left, right] = sides.map(({ vector, step }) => toSpans(vector, "untyped", step ? rows : 1, arena));
      kernels.separateCodes(left, sides[0].step, right, sides[1].step, rows, orders);
    }
    return orders;
  };
}

function comparison(...holdsFor: Order[]): Definition {
  const isOrdered = holdsFor.includes(Order.Less) !== holdsFor.includes(Order.Greater);
  const table = [Order.Less, Order.Equal, Order.Greater].map((order) => Number(holdsFor.includes(order)));
  return {
    arity: [2, 2],
    type: () => "boolean",
    compile(args) {
      const orders = compileOrders(args, isOrdered);
      return { test: (batch) => translate(orders(batch), [...table, Truth.Unknown], batch.rows, batch.arena) };
    },
  };
}

export const COMPARISONS: Definitions = {
  "=": comparison(Order.Equal),
  "<>": comparison(Order.Less, Order.Greater),
  "<": comparison(Order.Less),
  "<=": comparison(Order.Less, Order.Equal),
  ">": comparison(Order.Greater),
  ">=": comparison(Order.Greater, Order.Equal),
};
