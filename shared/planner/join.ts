import { basesFor } from "../engine/expression/comparison.js";
import { sum } from "../model/collections.js";
import { allColumns, type Expression } from "../model/expression.js";
import { MIB } from "../model/limits.js";
import type { StageInput } from "../model/plan.js";
import type { JoinSpec } from "../model/relational.js";
import type { TableFile } from "../model/table.js";
import { isNumeric, isTemporal } from "../model/types.js";
import { call, cast } from "./expression/build.js";
import { filter, type PlanBuilder, type Relation, withStep } from "./plan-builder.js";

/** Every thread holds a broadcast side, at a few times its size as text. */
const MAX_BROADCAST_BYTES = 8 * MIB;
/** With no key, a shuffle would store every pair before any filter saw it. */
const MAX_KEYLESS_BROADCAST_BYTES = 32 * MIB;
const LIKELY_RATIO = 10;
/** Repetitive logs shrink this much under gzip or zstd. A join with keys can afford to assume so, and be shuffled. */
const HIGH_RATIO = 100;
const LIKELY_CELL_BYTES = 64;

function textBytes({ size, format, splittable }: TableFile, ratio: number): number {
  if (format === "parquet") return size * LIKELY_RATIO;
  return splittable ? size : size * ratio;
}

/** A generous guess at the size of some rows as text, which is infinite where they may have multiplied. */
function estimateBytes(builder: PlanBuilder, inputs: readonly StageInput[], ratio: number): number {
  return sum(inputs, ({ source, steps }) => {
    if (steps.some((step) => step.kind === "explode" || step.kind === "lookup")) return Number.POSITIVE_INFINITY;
    if ("table" in source) return sum(builder.tables[source.table].files, (file) => textBytes(file, ratio));
    const { operator, inputs: read, columns } = builder.stages[source.stage];
    if (operator.kind === "join" || operator.kind === "similar") return Number.POSITIVE_INFINITY;
    const isGlobal = operator.kind !== "copy" && operator.group.length === 0;
    const isCut = operator.kind === "rank" && operator.ties !== "rank" && operator.ties !== "dense_rank";
    const rows = !isGlobal ? undefined : isCut ? operator.limit : operator.kind === "aggregate" ? 1 : undefined;
    const most = rows === undefined ? Number.POSITIVE_INFINITY : rows * columns.length * LIKELY_CELL_BYTES;
    return Math.min(most, estimateBytes(builder, read, ratio));
  });
}

/**
 * Gives both keys of a pair one identity for equal values. A typed side decides, as it does for `=`, and text that is no
 * such value matches nothing. Two text keys match by their bytes, as the keys of a group do.
 */
function comparable(pair: [Expression, Expression]): Expression[] {
  const basis = basesFor(...pair, false).at(-1) ?? "string";
  const needsCast = ({ type }: Expression): boolean => basis === "double" || type === "untyped" || type === "string";
  return pair.map((key) => (basis !== "string" && needsCast(key) ? cast(key, basis) : key));
}

export interface Joining extends Pick<JoinSpec, "type" | "keys"> {
  maxBroadcastBytes?: number;
}

/** The left columns, then the right. A row's position is its left row's, then its right row's. */
export function join(
  builder: PlanBuilder,
  left: Relation,
  allRight: Relation,
  { type, keys: written, maxBroadcastBytes }: Joining,
): Relation {
  const pairs = written[0].map((key, index) => comparable([key, written[1][index]]));
  const keys: JoinSpec["keys"] = [pairs.map((pair) => pair[0]), pairs.map((pair) => pair[1])];
  // Judged here, a bad key is reported once and with its own line, and not by every thread that reads the side.
  const quantities = keys[1].filter((key) => isNumeric(key.type) || isTemporal(key.type));
  const right = quantities.reduce((rows, key) => filter(rows, call("=", [key, key])), allRight);
  const columns = [...left.columns, ...right.columns];
  const most = maxBroadcastBytes ?? (pairs.length > 0 ? MAX_BROADCAST_BYTES : MAX_KEYLESS_BROADCAST_BYTES);
  if (estimateBytes(builder, right.inputs, pairs.length > 0 ? HIGH_RATIO : LIKELY_RATIO) <= most) {
    const lookup = { stage: builder.materialize(right), width: left.columns.length, columns: right.columns };
    return withStep(left, { kind: "lookup", type, keys, ...lookup }, columns);
  }
  const single = (side: Relation): StageInput =>
    side.inputs.length === 1
      ? side.inputs[0]
      : { source: { stage: builder.materialize(side) }, columns: side.columns, steps: [] };
  const values = (side: Relation): Expression[] => allColumns(side.columns).map((item) => item.expression);
  return builder.add({
    name: "join",
    inputs: [single(left), single(right)],
    operator: { kind: "join", type, keys, values: [values(left), values(right)] },
    partitioning: { kind: "hash" },
    columns,
    notes: ["The right side may be too large to broadcast, so both sides are shuffled"],
  });
}
