import type { Arena } from "../../kernels/arena.js";
import { roomFor } from "../../kernels/buffer-sizes.js";
import { int32s, kernels, type Pointer } from "../../kernels/heap.js";
import { NULL_LENGTH, SPAN_BYTES } from "../../kernels/layout.js";
import { type Selection, type Spans, setSpan } from "./vector.js";

/** Enough for a missing key and its value. */
const NULL_CELLS = 2;

/** The elements of a column of lists, or the keys and values of a column of maps, in turn. */
export interface Elements {
  /** For each row, its first cell as a 32-bit integer, and after the last row the end. */
  starts: Pointer;
  /** Strings are unescaped, and a container stays as its JSON text. The first two are NULLs that no row owns. */
  cells: Spans;
  /** The rows whose text is no such collection. Like NULLs, they have no cells. */
  malformed: Selection;
}

export function splitElements(texts: Spans, rows: number, arena: Arena, isMap = false): Elements {
  const length = kernels.totalLength(texts, rows);
  const starts = arena.take(4 * (rows + 1));
  // Only the cells that are written become resident.
  const cells = arena.take(SPAN_BYTES * 2 * NULL_CELLS + roomFor.elementSpans(length, isMap));
  const malformed = { rows: arena.take(4 * rows), count: 0 };
  for (let cell = 0; cell < NULL_CELLS; cell++) setSpan(cells, cell, cells, NULL_LENGTH);
  int32s[starts >> 2] = NULL_CELLS;
  malformed.count = kernels.splitElements(texts, rows, isMap, arena.take(length), starts, cells, malformed.rows);
  return { starts, cells, malformed };
}
