/** Spells doubles that came from 32-bit floats with the fewest digits that read back as those floats. */

import { toFloats, toSpans } from "../../engine/batch/convert.js";
import { respellScalars } from "../../engine/batch/members.js";
import { type Spans, textVector } from "../../engine/batch/vector.js";
import type { Arena } from "../../kernels/arena.js";
import { float64s } from "../../kernels/heap.js";
import { range } from "../../model/collections.js";
import type { DataType } from "../../model/types.js";

/** Any decimal of 6 digits survives being a float, and 9 digits tell all floats apart. */
const LEAST_DIGITS = 6;
const MOST_DIGITS = 9;
/** Those that a double holds exactly, so that one division rounds correctly. */
const POWERS_OF_TEN = range(23).map((power) => Number(`1e${power}`));

function shortened(value: number): number {
  const leading = Math.floor(Math.log10(Math.abs(value)));
  for (let digits = LEAST_DIGITS; digits <= MOST_DIGITS && Number.isFinite(leading); digits++) {
    const power = POWERS_OF_TEN[digits - 1 - leading];
    const rounded = power ? Math.round(value * power) / power : Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return rounded;
  }
  return value;
}

export function spellSingles(cells: Spans, type: DataType, rows: number, arena: Arena): Spans {
  return respellScalars({ spans: cells, count: rows }, type, arena, ({ spans, count }, own) => {
    if (own !== "double") return spans;
    const floats = toFloats(textVector(spans), count, arena, () => {});
    for (let at = floats.values >> 3, end = at + count; at < end; at++) float64s[at] = shortened(float64s[at]);
    return toSpans(floats, own, count, arena);
  });
}
