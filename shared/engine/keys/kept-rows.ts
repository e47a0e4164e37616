import { range } from "../../model/collections.js";
import type { Batch } from "../batch/batch.js";
import { everyRow, type Selection, selectionOf } from "../batch/vector.js";
import type { TaskContext } from "../operator.js";

/** The rows that were neither rejected nor set aside by an OrderKey. The latter are counted as skipped here. */
export function keptRows(batch: Batch, strays: Set<number>, { rejects, counts }: TaskContext): Selection {
  const good = rejects.goodRows(batch);
  if (!good && strays.size === 0) return everyRow(batch.rows);
  const candidates = good ?? range(batch.rows);
  const kept = candidates.filter((row) => !strays.has(row));
  counts.rowsSkipped += candidates.length - kept.length;
  return selectionOf(kept, batch.arena);
}
