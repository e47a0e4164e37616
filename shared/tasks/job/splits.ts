import { sum } from "../../model/collections.js";
import { InputError } from "../../model/errors.js";
import { MAX_SPLITS, MIB } from "../../model/limits.js";
import type { StageInput } from "../../model/plan.js";
import type { Run } from "../../model/run.js";
import type { TableFile } from "../../model/table.js";
import type { Piece } from "../../model/task.js";
import type { Ledger } from "./ledger.js";

/** Less than this is not worth a second task. */
export const MIN_SPLIT_BYTES = 8 * MIB;

export interface Split {
  pieces: Piece[];
  bytes: number;
}

/** A file or a run, as something that can be cut between any two of its units: bytes, or blocks. */
export interface Extent {
  units: number;
  bytes: number;
  piece(start: number, end: number): Piece;
}

function fileExtent(file: TableFile, ordinal: number): Extent {
  const piece = (start: number, end: number): Piece => ({ file, ordinal, start, end, isAligned: start === 0 });
  if (file.splittable) return { units: file.size, bytes: file.size, piece };
  return { units: 1, bytes: file.size, piece: () => piece(0, file.size) };
}

const runExtent = (run: Run): Extent => ({
  units: run.blocks,
  bytes: run.bytes,
  piece: (start, end) => ({ run: run.name, start, end }),
});

export function extentsOf({ source }: StageInput, ledger: Ledger): Extent[] {
  if ("stage" in source) return ledger.outputOf(source.stage).runs.map(runExtent);
  return ledger.state.plan.tables[source.table].files.map((file, place) => fileExtent(file, file.ordinal ?? place));
}

export const totalBytes = (extents: readonly Extent[]): number => sum(extents, (extent) => extent.bytes);

/** Few large splits prune best, so each slot gets one, or the same number if one would be too large. */
export function splitBytesFor(bytes: number, { state: { plan, shape } }: Ledger): number {
  if (plan.splitBytes && bytes / plan.splitBytes > MAX_SPLITS) {
    throw new InputError("TOO_MANY_SPLITS", `The split size would make more than ${MAX_SPLITS} tasks`, {
      hint: "Raise --split-size.",
    });
  }
  const rounds = Math.ceil(bytes / shape.mapSlots / shape.maxSplitBytes);
  return plan.splitBytes ?? Math.max(MIN_SPLIT_BYTES, Math.ceil(bytes / Math.max(1, rounds * shape.mapSlots)));
}

/** Cuts large extents and packs small ones, in order. Only a split's first piece can start inside its extent. */
export function cutSplits(extents: readonly Extent[], splitBytes: number): Split[] {
  const splits: Split[] = [];
  for (const { units, bytes, piece } of extents) {
    for (let start = 0; start < units && bytes > 0; ) {
      if (splits.length === 0 || splits[splits.length - 1].bytes >= splitBytes) splits.push({ pieces: [], bytes: 0 });
      const split = splits[splits.length - 1];
      const end = Math.min(units, start + Math.ceil((splitBytes - split.bytes) / (bytes / units)));
      split.pieces.push(piece(start, end));
      split.bytes += Math.ceil((end - start) * (bytes / units));
      start = end;
    }
  }
  return splits;
}
