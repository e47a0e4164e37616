import type { Pointer } from "../../kernels/heap.js";
import type { Vector } from "./vector.js";

/** A source's own numbering of a column's values, such as Parquet's dictionary ids. Equal codes mean equal values. */
export interface Codes {
  /** The same object for every batch that uses this numbering. Codes are below `count`. */
  dictionary: { count: number };
  /** A 32-bit integer for each row, with -1 for NULL. */
  codes: Pointer;
}

/** Kept beside the vectors instead of in them, so that a vector made from another never inherits its codes. */
export const vectorCodes = new WeakMap<Vector, Codes>();
