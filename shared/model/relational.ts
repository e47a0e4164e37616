/** Plan nodes for aggregates, joins and explode. */
import type { Expression } from "./expression.js";
import type { Column, DataType } from "./types.js";

export interface AggregateCall {
  /** `count` with no argument counts rows. */
  name: string;
  args: Expression[];
  type: DataType;
}

/** Gives the group's values, then the aggregates', keyed by the group. */
export interface AggregateSpec {
  kind: "aggregate";
  group: Expression[];
  calls: AggregateCall[];
}

/** Joins a stage's two inputs through the shuffle. Gives the left values, then the right. */
export interface JoinSpec {
  kind: "join";
  type: "inner" | "left";
  keys: [left: Expression[], right: Expression[]];
  values: [left: Expression[], right: Expression[]];
}

/** Joins each batch with the whole output of a small stage. Appends that stage's columns. */
export interface LookupStep {
  kind: "lookup";
  type: "inner" | "left";
  stage: number;
  columns: Column[];
  keys: [left: Expression[], right: Expression[]];
}

/** Repeats a row for each element of a list or map. Appends the element, or the key and the value. */
export interface ExplodeStep {
  kind: "explode";
  collection: Expression;
  outer: boolean;
}
