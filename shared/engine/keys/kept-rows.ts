import type { Batch } from "../batch/batch.js";
import type { Rejects } from "../batch/rejects.js";
import type { Selection } from "../batch/vector.js";
import { everyRow, selectionOf } from "../batch/vector.js";

/** The rows that were not rejected. */
export function keptRows(batch: Batch, rejects: Rejects): Selection {
  const good = rejects.goodRows(batch);
  return good ? selectionOf(good, batch.arena) : everyRow(batch.rows);
}
