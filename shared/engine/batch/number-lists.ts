import type { Spans, TextVector, Vector } from "./vector.js";

const shortcuts = new WeakMap<Vector, () => Spans | undefined>();

/** Lists of numbers from a binary source. Their text, which costs far more than their doubles, is written only if it is read. */
export function numberListVector(text: () => Spans, doubles: () => Spans | undefined): TextVector {
  let spans: Spans | undefined;
  const vector: TextVector = {
    form: "text",
    get spans() {
      spans ??= text();
      return spans;
    },
  };
  shortcuts.set(vector, doubles);
  return vector;
}

/**
 * For each row, a span over its elements as aligned doubles, which may be NaN or infinite. Undefined if the source has
 * no such form, or if any row is NULL, is empty or has a NULL element.
 */
export const listDoubles = (vector: Vector): Spans | undefined => shortcuts.get(vector)?.();
