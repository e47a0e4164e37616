import type { Vector } from "./vector.js";

/**
 * The text vectors in which some operator has just read every cell as a number, or as a time, or found it missing. The
 * scan that verifies a column's type looks here first, so that the cells of a score are not parsed twice.
 */
export const parsedAs = new WeakMap<Vector, "number" | "time">();
