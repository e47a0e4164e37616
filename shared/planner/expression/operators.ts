/** Binary operators, with Hive's precedence, and intervals. */

import { type Expression, literal } from "../../model/expression.js";
import { asValue } from "../types/views.js";
import { keywordsOf, type Node, refuseRest, unsupported, variantOf } from "./ast.js";
import { call, cast } from "./build.js";

type Lower = (node: Node) => Expression;

export interface BinaryOp {
  left: Node;
  op: Node;
  right: Node;
}

/** From the loosest to the tightest. The parser has `^` and `||` elsewhere. */
const ARITHMETIC: Record<string, string>[] = [
  { BitwiseOr: "|" },
  { BitwiseAnd: "&" },
  { StringConcat: "concat" },
  { Plus: "+", Minus: "-" },
  { Multiply: "*", Divide: "/", Modulo: "%", MyIntegerDivide: "div" },
  { BitwiseXor: "^" },
];

const NAMES: Record<string, string> = Object.assign(
  { Eq: "=", NotEq: "<>", Lt: "<", LtEq: "<=", Gt: ">", GtEq: ">=", Spaceship: "<=>", And: "and", Or: "or" },
  ...ARITHMETIC,
);

const binaryOf = (node: Node): BinaryOp | undefined => (node as { BinaryOp?: BinaryOp }).BinaryOp;

const precedenceOf = (op: Node): number => ARITHMETIC.findIndex((level) => variantOf(op)[0] in level);

/** The operands and operators of a run that has no brackets, as they were written. */
function flatten(node: Node, belongs: (op: Node) => boolean, run: Node[] = []): Node[] {
  const binary = binaryOf(node);
  if (!binary || !belongs(binary.op)) run.push(node);
  else {
    flatten(binary.left, belongs, run).push(binary.op);
    flatten(binary.right, belongs, run);
  }
  return run;
}

/** Makes the last of the loosest operators the root. Lowering each side does the same for it. */
function regroup(binary: BinaryOp): BinaryOp {
  const run = flatten({ BinaryOp: binary }, (op) => precedenceOf(op) >= 0);
  if (!run.includes("BitwiseXor") && !run.includes("StringConcat")) return binary;
  let root = 1;
  for (let at = 3; at < run.length; at += 2) if (precedenceOf(run[at]) <= precedenceOf(run[root])) root = at;
  const chain = ([first, ...rest]: Node[]): Node =>
    rest.reduce((left, right, at) => (at % 2 ? { BinaryOp: { left, op: rest[at - 1], right } } : left), first);
  return { left: chain(run.slice(0, root)), op: run[root], right: chain(run.slice(root + 1)) };
}

const INTERVAL_UNITS: Record<string, [unit: "months" | "seconds", size: number]> = {
  year: ["months", 12],
  quarter: ["months", 3],
  month: ["months", 1],
  week: ["seconds", 604_800],
  day: ["seconds", 86_400],
  hour: ["seconds", 3600],
  minute: ["seconds", 60],
  second: ["seconds", 1],
};

function addInterval(
  time: Expression,
  interval: { value: Node; leading_field: Node },
  sign: number,
  lower: Lower,
): Expression {
  refuseRest(interval, ["value", "leading_field"], "INTERVAL");
  const name = variantOf(interval.leading_field ?? "no unit")[0]
    .toLowerCase()
    .replace(/s$/, "");
  if (!Object.hasOwn(INTERVAL_UNITS, name)) throw unsupported(`An INTERVAL with ${name}`, interval);
  const [unit, size] = INTERVAL_UNITS[name];
  const amount = call("*", [lower(interval.value), literal(String(sign * size), "bigint")]);
  const moved = call(`plus_${unit}`, [time, amount]);
  return asValue(time).type === "date" && (unit === "months" || size >= INTERVAL_UNITS.day[1])
    ? cast(moved, "date")
    : moved;
}

export function lowerBinary(given: BinaryOp, lower: Lower): Expression {
  const { left, op, right } = precedenceOf(given.op) >= 0 ? regroup(given) : given;
  const [tag] = variantOf(op);
  const name = NAMES[tag];
  if (!name) throw unsupported(`The operator ${keywordsOf(tag)}`, given);
  if (name === "and" || name === "or") {
    const run = flatten({ BinaryOp: given }, (other) => other === op);
    return call(name, run.filter((_, at) => at % 2 === 0).map(lower));
  }
  const [before, after] = [left, right].map(
    (side) => (side as { Interval?: Parameters<typeof addInterval>[1] }).Interval,
  );
  if (after && (name === "+" || name === "-")) return addInterval(lower(left), after, name === "+" ? 1 : -1, lower);
  if (before && name === "+") return addInterval(lower(right), before, 1, lower);
  return call(name, [lower(left), lower(right)]);
}
