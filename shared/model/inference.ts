/**
 * Type inference, for the columns whose file states no type. docs/types.md has the rules, and docs/architecture.md the
 * way from a sample to a verified plan.
 */

import type { Expression } from "./expression.js";
import type { DataType } from "./types.js";

/** How cells are rewritten before the engine computes with them. An `either-` notation leaves ambiguous cells out. */
export const NOTATIONS = [
  "decimal-point",
  "decimal-comma",
  "either-mark",
  "day-first",
  "month-first",
  "either-order",
  "time-of-day",
  "month",
] as const;
export type Notation = (typeof NOTATIONS)[number];

/** A column of a query's input, or a field of a struct in one: the input's name, the column's, then the fields'. */
export type CellSource = [input: string, ...path: string[]];

/** The type that a column's cells call for. */
export interface Inference {
  /** `empty` has no value to go by. */
  kind: "empty" | "number" | "code" | "date" | "timestamp" | "time" | "month" | "text";
  /** Some cells are not of that kind. The column is text as a key, and those cells are bad rows where a value is needed. */
  isMixed?: true;
  /** The odd cells are the majority, but only a few different words. So the column may as well be text. */
  isMostlyWords?: true;
  /** Some cells have two readings, as `03/09/2024` has. The column is text as a key, and an error as a value. */
  isAmbiguous?: true;
  /** Absent if the engine reads the cells as they stand. */
  notation?: Notation;
  /** Whether the numbers have a currency or percent sign. */
  hasUnit?: true;
  /** Whether any cell is a word for a missing value, such as `NA`. */
  hasMissing?: true;
  /** Bits for the ways of spelling values that every cell follows (`Style` in the kernels). */
  styles: number;
}

/** An inferred type on a column or an expression, whose own values stay as they were written. */
export interface Inferred extends Inference {
  sources: CellSource[];
  /** The values come from `name=value` folders. */
  isPartition?: true;
}

/** What a query does with an inferred value, and so which parts of its type must be right. */
export type Use = "text" | "key" | "value" | "order";

/** The settings of a call of READ, which gives an inferred value in the form that one use needs. */
export interface CellReading {
  uses: Use[];
  sources: CellSource[];
  /** `missing` only makes `NA` and its like NULL, and `whole-numbers` also drops the `.0` of `7.0`. */
  conversion?: Notation | "missing" | "whole-numbers";
  hasUnit?: true;
  /** Whether a cell that does not convert is a bad row. Otherwise it stays as written. */
  isStrict?: true;
  /** The sources are keys that may spell one number in two ways, such as `1.1` and `1.10`, which is an error. */
  checksSpellings?: true;
}

/** What some of a column's cells showed. It is small, whatever their number. */
export interface CellEvidence {
  /** How many cells were in each class (`CellClass` in the kernels). */
  counts: number[];
  /** `Trait` bits, of any cell. */
  traits: number;
  /** `Style` bits, of every cell: if the decimal mark is a point, and if it is a comma. */
  styles: number;
  commaStyles: number;
  /** The first few different words. */
  words: string[];
  /** Some cells are counted only as fitting the assumed type. */
  isPartial?: true;
}

/** What the values at a path of JSON rows have in common. */
export interface JsonShape {
  /** JsonKind bits. */
  kinds: number;
  /** In order of first appearance. */
  fields?: [key: string, shape: JsonShape][];
  element?: JsonShape;
  /** Instead of `fields`, for objects that are maps. */
  mapValue?: JsonShape;
}

/** What a scan found in one table. `mergeEvidence` joins that of two scans. */
export interface Evidence {
  /** By `sourceKey`. */
  cells?: Record<string, CellEvidence>;
  /** The shape of JSON rows, if any of them went beyond the shape that the scan assumed. */
  shape?: JsonShape;
  /** Changes to the layout of the table's files of one format, without which a row cannot be read. */
  layout?: { format: string[]; changes: object; splittable?: false };
}

export const sourceKey = (source: CellSource): string => JSON.stringify(source);

/** What decides between `1.234` as a fraction and as thousands, besides the cells: the option, or else the delimiter. */
export type DecimalMark = "." | "," | "semicolons";

/** A type that a plan rests on, and that its scans must verify. */
export interface Assumption {
  source: CellSource;
  /** Gives the cells, from the table's columns. */
  cells: Expression;
  assumed: Inference;
  uses: Use[];
  /** Whether the scan may skip the cells that an operator has read as numbers or times. */
  mayBePartial: boolean;
  /** Words that the column is known to hold. Once there are enough, the scan need not tell words apart. */
  words: string[];
}

/** What is known of a table's types, beyond those of its columns. */
export interface TypeInfo {
  /** The name of the query's input that the table is. */
  input?: string;
  /** The types that the user gave, which overrule inference. Some may be for the columns of another table. */
  declared: [name: string, type: DataType][];
  /** The names among those that no table is known to have. */
  unmatched?: string[];
  /** The columns whose strings may be numbers or times: those of JSON, and those that files disagree on. */
  looseColumns?: string[];
  /** For each partition column, what the names of all its folders show. */
  partitions?: [name: string, cells: CellEvidence][];
  /** The shape of the table's JSON rows. */
  shape?: JsonShape;
  decimalMark?: DecimalMark;
  /** By `sourceKey`: what a sample showed, or a scan that skipped some cells, or a look at every cell. */
  findings?: Record<string, { cells: CellEvidence; extent: "sample" | "partial" | "complete" }>;
}

/** What a scan does about types, besides reading rows. */
export interface Typing {
  decimalMark?: DecimalMark;
  assumptions: Assumption[];
  /** Columns whose numbers are rewritten as they are read, so that even a selected one has a decimal point. */
  conversions: { column: number; notation: Notation }[];
  /** Whether the shape of JSON rows comes from a sample. */
  assumesShape?: true;
}

/** How a job ends if its plan assumed wrong types. */
export interface Replan {
  /** By input. */
  evidence: Record<string, Evidence>;
  /** A bad row stopped the scan, and only a survey of every row can tell whether it is bad under the true types. */
  needsSurvey?: true;
}
