import { Arena } from "../../kernels/arena.js";
import { bytes, type Pointer } from "../../kernels/heap.js";
import { SPAN_BYTES } from "../../kernels/layout.js";
import type { Spans } from "../batch/vector.js";
import type { GroupTable } from "../keys/group-table.js";

const KEYS_AT_ONCE = 4096;

/** As the table's own `find`, for more keys than a batch has rows. */
export function findAll(table: GroupTable, keys: Spans, count: number, arena: Arena, insert = true): Pointer {
  const ids = arena.take(4 * count);
  const scratch = new Arena();
  for (let first = 0; first < count; first += KEYS_AT_ONCE) {
    scratch.reset();
    const some = Math.min(KEYS_AT_ONCE, count - first);
    const found = table.find(keys + first * SPAN_BYTES, some, scratch, insert);
    bytes.copyWithin(ids + 4 * first, found, found + 4 * some);
  }
  scratch.dispose();
  return ids;
}
