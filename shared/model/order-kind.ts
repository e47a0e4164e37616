import type { OrderKind, Tally } from "./task.js";

/** An untyped order column is text if most of its cells are words. Otherwise a word in it is a mistake. */
export function likeliestKind(counts: Tally["counts"], allowsText: boolean): OrderKind {
  if (allowsText && counts.text > counts.number + counts.time) return "text";
  return counts.time > counts.number ? "time" : "number";
}
